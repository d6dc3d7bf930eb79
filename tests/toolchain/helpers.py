import subprocess

from atlaslab.toolchain import build_executable, compile_sources

SUM = """#include <stdio.h>
int main(int argc, char **argv) {
    int sum = 0;
    for (int i = 0; i < 100 * argc; i++)
        sum += i;
    printf("%d\\n", sum);
}
"""


def printing(expression, before=""):
    return f'#include <stdio.h>\n{before}\nint main(void) {{ printf("%d\\n", {expression}); }}\n'


def executable(build):
    return build_executable(build, "plain", lambda: build.ir)


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def output(sources, **options):
    return run(executable(compile_sources(sources, **options))).strip()
