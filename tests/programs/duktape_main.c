/* Runs a script in Duktape. Build it with Debian's /usr/share/duktape/duktape.c. */
#include <stdio.h>

#include "duktape.h"

static duk_ret_t print(duk_context *context) {
    puts(duk_safe_to_string(context, 0));
    return 0;
}

int main(int argc, char **argv) {
    static char script[1 << 16];
    size_t length = fread(script, 1, sizeof script, stdin);
    duk_context *context = duk_create_heap_default();
    duk_push_c_function(context, print, 1);
    duk_put_global_string(context, "print");
    duk_push_string(context, argc > 1 ? argv[1] : "1");
    duk_put_global_string(context, "scale");
    int failed = duk_peval_lstring(context, script, length);
    if (failed)
        fprintf(stderr, "%s\n", duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return failed;
}
