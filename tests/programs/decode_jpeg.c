/* Decodes a JPEG from standard input with Debian's stb_image, as often as its argument says. */
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#include <stb/stb_image.h>

int main(int argc, char **argv) {
    static unsigned char file[1 << 22];
    int size = fread(file, 1, sizeof file, stdin), width, height, channels;
    for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; round--) {
        unsigned char *pixels = stbi_load_from_memory(file, size, &width, &height, &channels, 3);
        if (!pixels)
            return 1;
        unsigned sum = 0;
        for (int i = 0; i < width * height * 3; i++)
            sum = sum * 31 + pixels[i];
        printf("%d x %d: %u\n", width, height, sum);
        stbi_image_free(pixels);
    }
}
