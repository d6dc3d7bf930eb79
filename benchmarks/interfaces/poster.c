/* Draws noise, scales it, and takes it through PNG, JPEG and DXT, with Debian's stb libraries. */
#define STB_PERLIN_IMPLEMENTATION
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_DXT_IMPLEMENTATION
#include <stdio.h>
#include <string.h>

#include "stb/stb_dxt.h"
#include "stb/stb_image.h"
#include "stb/stb_image_resize.h"
#include "stb/stb_image_write.h"
#include "stb/stb_perlin.h"

enum { SMALL = 128, LARGE = 256 };
static unsigned char noise[SMALL * SMALL * 4], picture[LARGE * LARGE * 4], file[1 << 20];
static int length;

static void append(void *unused, void *data, int size) {
    memcpy(file + length, data, size);
    length += size;
}

static unsigned read_back(void) {
    int width, height, channels;
    unsigned char *pixels = stbi_load_from_memory(file, length, &width, &height, &channels, 4);
    unsigned char block[16];
    unsigned sum = length;
    for (int at = 0; at < width * height * 4; at += 64) {
        stb_compress_dxt_block(block, pixels + at, 1, STB_DXT_NORMAL);
        sum = sum * 31 + block[9];
    }
    stbi_image_free(pixels);
    length = 0;
    return sum;
}

int main(int argc, char **argv) {
    for (int page = 0; page < (argc > 1 ? atoi(argv[1]) : 2); page++) {
        for (int at = 0; at < SMALL * SMALL * 4; at++) {
            float x = at / 4 % SMALL / 20.0f, y = at / 4 / SMALL / 20.0f;
            noise[at] = 128 + 100 * stb_perlin_fbm_noise3(x, y, page + at % 4 * 0.3f, 2, 0.5f, 3);
        }
        stbir_resize_uint8(noise, SMALL, SMALL, 0, picture, LARGE, LARGE, 0, 4);
        stbi_write_png_to_func(append, NULL, LARGE, LARGE, 4, picture, 0);
        printf("%08x ", read_back());
        stbi_write_jpg_to_func(append, NULL, LARGE, LARGE, 4, picture, 85);
        printf("%08x\n", read_back());
    }
}
