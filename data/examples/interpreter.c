// A bytecode interpreter running the Collatz rule: one loop round a switch, many paths.
// Arguments: [size [seed]]. The size is how many numbers are followed; the seed is the first.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { PUSH, LOAD, STORE, ADD, MUL, AND, HALVE, LESS, JUMP, JUMP_IF_ZERO, HALT };
enum { NUMBER, LAST, VALUE, STEPS, VARIABLES };

// for (; number < last; number++)
//     for (value = number; 1 < value; steps++)
//         value = value & 1 ? 3 * value + 1 : value / 2;
static const int collatz[] = {
    /*  0 */ LOAD, NUMBER, LOAD, LAST, LESS, JUMP_IF_ZERO, 56,
    /*  7 */ LOAD, NUMBER, STORE, VALUE,
    /* 11 */ PUSH, 1, LOAD, VALUE, LESS, JUMP_IF_ZERO, 47,
    /* 18 */ LOAD, VALUE, LOAD, VALUE, PUSH, 1, AND, JUMP_IF_ZERO, 35,
    /* 27 */ PUSH, 3, MUL, PUSH, 1, ADD, JUMP, 36,
    /* 35 */ HALVE,
    /* 36 */ STORE, VALUE, LOAD, STEPS, PUSH, 1, ADD, STORE, STEPS, JUMP, 11,
    /* 47 */ LOAD, NUMBER, PUSH, 1, ADD, STORE, NUMBER, JUMP, 0,
    /* 56 */ HALT,
};

static void interpret(const int *code, uint64_t *variables) {
    uint64_t stack[8], *top = stack; // It points just past the last value.
    for (int pc = 0;;) {
        switch (code[pc++]) {
        case PUSH:
            *top++ = (uint64_t)code[pc++];
            break;
        case LOAD:
            *top++ = variables[code[pc++]];
            break;
        case STORE:
            variables[code[pc++]] = *--top;
            break;
        case ADD:
            top--, top[-1] += *top;
            break;
        case MUL:
            top--, top[-1] *= *top;
            break;
        case AND:
            top--, top[-1] &= *top;
            break;
        case HALVE:
            top[-1] /= 2;
            break;
        case LESS:
            top--, top[-1] = top[-1] < *top;
            break;
        case JUMP:
            pc = code[pc];
            break;
        case JUMP_IF_ZERO:
            pc = *--top ? pc + 1 : code[pc];
            break;
        default:
            return;
        }
    }
}

int main(int argc, char **argv) {
    int count = argc > 1 ? atoi(argv[1]) : 6000;
    uint32_t seed = argc > 2 ? (uint32_t)atoi(argv[2]) : 1;
    if (count < 1 || count > 100000000) {
        fputs("interpreter: the size must be from 1 to 100000000\n", stderr);
        return 2;
    }

    uint64_t variables[VARIABLES] = {[NUMBER] = seed, [LAST] = (uint64_t)seed + (uint64_t)count};
    interpret(collatz, variables);
    printf("checksum %llu (steps)\n", (unsigned long long)variables[STEPS]);
    return 0;
}
