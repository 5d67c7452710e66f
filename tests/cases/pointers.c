/* What `undefined/in_c.rs` calls. All but `correct` are wrong for some input. */

#include <stdarg.h>
#include <stddef.h>
#include <string.h>

int own_array(size_t index) {
    int first[4] = {1, 2, 3, 4}, second[4] = {5, 6, 7, 8};
    return first[index] + second[0];
}

static const short primes[3] = {2, 3, 5};

int own_static(size_t index) { return primes[index]; }

void terminate(char *text, size_t len) { text[len] = 0; }

void fill(char *text, size_t len) {
    char *cursor = text;
    while (len-- > 0) *cursor++ = 0;
}

int copy_name(const char *name) {
    char copy[4];
    strcpy(copy, name);
    return copy[0];
}

int unset_scalar(int key) {
    int result;
    if (key != 5) result = key;
    if (result > 0) return 1;
    return 0;
}

static void lend(int key, const int **out) {
    int local = key;
    if (key == 5) *out = &local;
}

int returned_frame(int key) {
    const int *pointer = &key;
    lend(key, &pointer);
    return *pointer;
}

int ended_scope(int key) {
    const int *pointer = &key;
    if (key == 5) {
        int inner = key;
        pointer = &inner;
    }
    return *pointer;
}

int shift(size_t distance) {
    char bytes[16] = {0};
    size_t len = 8;
    memcpy(bytes + distance, bytes, len);
    return bytes[0];
}

static int sum(int count, ...) {
    va_list items;
    int total = 0;
    va_start(items, count);
    while (count-- > 0) total += va_arg(items, int);
    va_end(items);
    return total;
}

int correct(unsigned char byte) {
    struct { unsigned low : 3, high : 5; } bits;
    struct { char tag; int values[2]; } rows[3];
    unsigned char bytes[4], *end = bytes + 4, *cursor = bytes;
    int count = 2 + (byte & 1);
    int sized[count];
    bits.low = 3;
    while (cursor < end) *cursor++ = byte;
    for (int row = 0; row < 3; row++) rows[row].values[row & 1] = byte;
    sized[count - 1] = byte;
    if (bits.low != 3) return -1;
    return sum(8, 0, 0, 0, end[-1], (&bytes[3])[-3], rows[2].values[0], sized[count - 1], bits.low);
}
