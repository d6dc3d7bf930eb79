#include <atlaslab.h>
#include <stdio.h>

unsigned char text[2000];

int main(void)
{
    unsigned hash = 1;
    KernelStart("Hash/bytes");
    for (int i = 0; i < 2000; i++)
        hash = (hash ^ text[i]) * 1000003;
    KernelStop("Hash/bytes");
    printf("%u\n", hash);
}
