// Code of no class that works on text and bits: parsers, hashes, ciphers and codes.
#define CLASS "Unknown"
#include "corpus.h"
#include <ctype.h>
typedef unsigned char Byte;

KERNEL size_t until(const Byte *s, int stop) {
    const Byte *p = s;
    while (*p && *p != stop)
        p++;
    return p - s;
}

KERNEL int compare(const Byte *a, const Byte *b, int n) {
    for (; n && *a == *b; n--)
        a++, b++;
    return *a - *b;
}

KERNEL int search(int n, const Byte *text, int m, const Byte *word) {
    int found = 0;
    FOR(i, n - m) {
        int k = 0;
        while (k < m && text[i + k] == word[k])
            k++;
        found += k == m;
    }
    return found;
}

KERNEL void borders(int n, const Byte *s, int *border) {
    border[0] = 0;
    for (int i = 1, k = 0; i < n; i++) {
        while (k && s[i] != s[k])
            k = border[k - 1];
        border[i] = k += s[i] == s[k];
    }
}

KERNEL int words(int n, const Byte *s) {
    int count = 0, inside = 0;
    FOR(i, n)
        if (isspace(s[i]))
            inside = 0;
        else if (!inside)
            inside = 1, count++;
    return count;
}

KERNEL int tokens(const Byte *s, const Byte *end, int *kinds) {
    int n = 0;
    while (s < end) {
        if (*s >= 'a' && *s <= 'z') {
            while (*s >= 'a' && *s <= 'z')
                s++;
            kinds[n++] = 1;
        } else if (*s >= '0' && *s <= '9') {
            int value = 0;
            while (*s >= '0' && *s <= '9')
                value = 10 * value + *s++ - '0';
            kinds[n++] = value;
        } else if (*s++ != ' ')
            kinds[n++] = s[-1];
    }
    return n;
}

KERNEL void escape(int n, const Byte *s, Byte *out) {
    FOR(i, n)
        switch (s[i]) {
        case '\n':
            *out++ = '\\', *out++ = 'n';
            break;
        case '(':
        case ')':
            *out++ = '\\';
        default:
            *out++ = s[i];
        }
}

KERNEL int escaped_length(int n, const Byte *s) {
    int extra = 0;
    FOR(i, n)
        switch (s[i]) {
        case '\n':
        case ',':
        case '+':
            extra++;
            break;
        case 'Q':
            extra += 5;
        }
    return n + extra;
}

KERNEL void digits(uint64_t v, int base, Byte *out) {
    do
        *out++ = '0' + v % base;
    while (v /= base);
}

KERNEL double number(int n, const Byte *s) {
    double v = 0;
    FOR(i, n)
        v = v * 10 + (s[i] - '0');
    return v;
}

KERNEL int automaton(int n, const Byte *s, const int *next) {
    int state = 0;
    FOR(i, n)
        state = next[state * 128 + s[i]];
    return state;
}

KERNEL int code_points(int n, const Byte *s, int *out) {
    int k = 0;
    for (int i = 0; i < n;) {
        int c = s[i++];
        if (c >= 0xe0)
            c = (c & 15) << 12 | (s[i] & 63) << 6 | (s[i + 1] & 63), i += 2;
        else if (c >= 0xc0)
            c = (c & 31) << 6 | (s[i++] & 63);
        out[k++] = c;
    }
    return k;
}

KERNEL void base64(int n, const Byte *in, const Byte *alphabet, Byte *out) {
    for (int i = 0; i < n; i += 3) {
        int v = in[i] << 16 | in[i + 1] << 8 | in[i + 2];
        *out++ = alphabet[v >> 18], *out++ = alphabet[v >> 12 & 63], *out++ = alphabet[v >> 6 & 63],
        *out++ = alphabet[v & 63];
    }
}

KERNEL int runs(int n, const Byte *in, int *out) {
    int k = 0;
    for (int i = 0, j; i < n; i = j) {
        for (j = i + 1; j < n && in[j] / 64 == in[i] / 64;)
            j++;
        out[k++] = in[i], out[k++] = j - i;
    }
    return k;
}

KERNEL void matches(int n, const Byte *s, int *best) {
    for (int i = 32; i < n; i++) {
        best[i] = 0;
        for (int back = 1; back < 32; back++) {
            int k = 0;
            while (k < 9 && s[i + k] == s[i - back + k])
                k++;
            if (k > best[i])
                best[i] = k;
        }
    }
}

KERNEL void move_to_front(int n, const Byte *in, Byte *order, int *out) {
    FOR(k, 128)
        order[k] = k;
    FOR(i, n) {
        int at = 0;
        while (order[at] != in[i])
            at++;
        for (out[i] = at; at; at--)
            order[at] = order[at - 1];
        order[0] = in[i];
    }
}

KERNEL void pack(int n, const int *codes, Byte *out) {
    uint32_t held = 0;
    int bits = 0;
    FOR(i, n) {
        held = held << 5 | (codes[i] & 31);
        if ((bits += 5) >= 8)
            *out++ = held >> (bits -= 8);
    }
}

KERNEL uint32_t fnv(int n, const Byte *s) {
    uint32_t h = 2166136261;
    FOR(i, n)
        h = (h ^ s[i]) * 16777619;
    return h;
}

KERNEL uint32_t polynomial(int n, const int *a) {
    uint32_t h = 0;
    FOR(i, n)
        h = h * 31 + a[i];
    return h;
}

KERNEL uint32_t shifting(int n, const Byte *s) {
    uint32_t h = n;
    while (n--)
        h ^= (h << 6) + (h >> 3) + s[n];
    return h;
}

KERNEL uint32_t by_words(int n, const uint32_t *w) {
    uint32_t h = 1;
    FOR(i, n) {
        uint32_t k = w[i] * 0xcc9e2d51;
        h ^= (k << 15 | k >> 17) * 0x1b873593;
        h = (h << 13 | h >> 19) * 5 + 0xe6546b64;
    }
    return h;
}

KERNEL uint32_t adler(int n, const Byte *s) {
    uint32_t a = 1, b = 0;
    FOR(i, n)
        a = (a + s[i]) % 65521, b = (b + a) % 65521;
    return b << 16 | a;
}

KERNEL uint32_t crc_bits(int n, const Byte *s) {
    uint32_t c = -1;
    FOR(i, n) {
        c ^= s[i];
        FOR(k, 8)
            c = c >> 1 ^ (c & 1 ? 0xedb88320 : 0);
    }
    return c;
}

KERNEL uint32_t crc_bytes(int n, const Byte *s, const uint32_t *table) {
    uint32_t c = -1;
    FOR(i, n)
        c = table[(c ^ s[i]) & 255] ^ c >> 8;
    return c;
}

static inline uint32_t turn(uint32_t v, int by) { return v << by | v >> (32 - by); }

KERNEL void schedule(int n, uint32_t *w) {
    for (int i = 16; i < n; i++)
        w[i] = turn(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
}

KERNEL uint32_t rounds(int n, const uint32_t *w) {
    uint32_t a = 1, b = 2, c = 3, d = 4, e = 5;
    FOR(i, n) {
        uint32_t t = turn(a, 5) + ((b & c) | (~b & d)) + e + w[i];
        e = d, d = c, c = turn(b, 30), b = a, a = t;
    }
    return a + e;
}

KERNEL void feistel(int n, uint32_t *v, const uint32_t *key) {
    for (int i = 0; i < n; i += 2) {
        uint32_t a = v[i], b = v[i + 1], sum = 0;
        FOR(r, 16) {
            a += ((b << 4 ^ b >> 5) + b) ^ (sum + key[sum & 3]);
            sum += 0x9e3779b9;
            b += ((a << 4 ^ a >> 5) + a) ^ (sum + key[sum >> 11 & 3]);
        }
        v[i] = a, v[i + 1] = b;
    }
}

KERNEL void stream(int n, Byte *box, Byte *data) {
    Byte i = 0, j = 0;
    FOR(k, n) {
        j += box[++i];
        SWAP(box[i], box[j]);
        data[k] ^= box[(Byte)(box[i] + box[j])];
    }
}

KERNEL void table_rounds(int n, const uint32_t *t, const uint32_t *key, uint32_t *s) {
    FOR(r, n) {
        uint32_t a = s[0], b = s[1];
        s[0] = t[a >> 24] ^ t[256 + (b >> 16 & 255)] ^ t[512 + (a & 255)] ^ key[2 * r];
        s[1] = t[b >> 24] ^ t[256 + (a >> 16 & 255)] ^ t[512 + (b & 255)] ^ key[2 * r + 1];
    }
}

static inline Byte doubled(Byte v) { return v << 1 ^ (v >> 7) * 27; }

KERNEL void mix_columns(int n, Byte *s) {
    for (; n > 0; n -= 4, s += 4) {
        Byte all = s[0] ^ s[1] ^ s[2] ^ s[3], first = s[0];
        s[0] ^= all ^ doubled(s[0] ^ s[1]), s[1] ^= all ^ doubled(s[1] ^ s[2]),
            s[2] ^= all ^ doubled(s[2] ^ s[3]), s[3] ^= all ^ doubled(s[3] ^ first);
    }
}

KERNEL void parity_code(int n, const Byte *bits, Byte *out) {
    unsigned recent = 0;
    FOR(i, n) {
        recent = recent << 1 | (bits[i] & 1);
        out[2 * i] = __builtin_parity(recent & 0133),
                out[2 * i + 1] = __builtin_parity(recent & 0171);
    }
}

KERNEL int ones(unsigned v) {
    int count = 0;
    for (; v; v >>= 1)
        count += v & 1;
    return count;
}

KERNEL int logarithm(unsigned v) {
    int bits = 0;
    while (v >>= 1)
        bits++;
    return bits;
}

int main(void) {
    prepare();
    int n = LENGTH;
    uint32_t *p = (uint32_t *)P, *q = (uint32_t *)Q;
    CASE("until", FOR(i, n) R[i] = until(TEXT + i, '\n'));
    CASE("compare", sink = compare(TEXT, fresh.text, n));
    CASE("search", sink = search(n, TEXT, 4, TEXT + 99));
    CASE("borders", borders(n, TEXT, R));
    CASE("words", sink = words(n, TEXT));
    CASE("tokens", sink = tokens(TEXT, TEXT + n, R));
    CASE("escape", escape(n, TEXT, BYTES));
    CASE("escape/length", sink = escaped_length(n, TEXT));
    CASE("digits", FOR(i, n) digits(P[i] * 99991L, 10, BYTES));
    CASE("number", FOR(i, n) X[i] = number(TAPS, TEXT + 8 * i));
    CASE("automaton", sink = automaton(n, TEXT, P));
    CASE("code points", sink = code_points(n, BYTES, R));
    CASE("base 64", base64(n, BYTES, TEXT, (Byte *)R));
    CASE("runs", sink = runs(n, BYTES, R));
    CASE("matches", matches(n, TEXT, R));
    CASE("move to front", move_to_front(SIDE, TEXT, BYTES, R));
    CASE("pack", pack(n, P, BYTES));
    CASE("FNV", sink = fnv(n, TEXT));
    CASE("polynomial", sink = polynomial(n, P));
    CASE("polynomial/of reals", uint64_t h = 0; FOR(i, n) h = h * 1000003 + (int)(X[i] * 99);
         sink = h);
    CASE("shifting", sink = shifting(n, TEXT));
    CASE("by words", sink = by_words(n, p));
    CASE("Adler", sink = adler(n, TEXT));
    CASE("CRC bits", sink = crc_bits(n, TEXT));
    CASE(
        "CRC bits/table", FOR(i, 256) {
            uint32_t c = i;
            FOR(k, 8)
                c = c & 1 ? 0xedb88320 ^ c >> 1 : c >> 1;
            p[i] = c;
        });
    CASE("CRC bytes", sink = crc_bytes(n, TEXT, p));
    CASE("schedule", schedule(n, p));
    CASE("rounds", sink = rounds(n, p));
    CASE("Feistel", feistel(n, p, q));
    CASE("stream", stream(n, BYTES, TEXT));
    CASE("table rounds", table_rounds(n, p, q, (uint32_t *)R));
    CASE("mix columns", mix_columns(n, BYTES));
    CASE("parity code", parity_code(n, BYTES, TEXT));
    CASE("ones", FOR(i, n) R[i] = ones(P[i] * 77));
    CASE("logarithm", FOR(i, n) R[i] = logarithm(P[i] * 77));
    CASE("substitute", FOR(i, n) TEXT[i] = BYTES[TEXT[i]]);
    CASE("upper case", FOR(i, n) if (TEXT[i] >= 'a' && TEXT[i] <= 'z') TEXT[i] -= 32);
    CASE("Caesar",
         FOR(i, n) BYTES[i] = islower(TEXT[i]) ? 'a' + (TEXT[i] - 'a' + 3) % 26 : TEXT[i]);
    CASE("copy text", Byte *to = BYTES;
         for (Byte *from = TEXT + ROOM - n; from < TEXT + ROOM && (*to++ = *from++);){});
    CASE("byte order", FOR(i, n) p[i] = (uint32_t)BYTES[4 * i] << 24 | BYTES[4 * i + 1] << 16 |
                                        BYTES[4 * i + 2] << 8 | BYTES[4 * i + 3]);
    CASE("hexadecimal", FOR(i, n) TEXT[2 * i] = "0123456789abcdef"[BYTES[i] >> 4],
         TEXT[2 * i + 1] = "0123456789abcdef"[BYTES[i] & 15]);
    CASE("unpack", FOR(i, n) R[i] = BYTES[i / 8] >> i % 8 & 1);
}
