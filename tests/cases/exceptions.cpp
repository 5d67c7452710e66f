// Each function gives 0 unless `x` is 7, which is thrown.

namespace {

struct Counted {
    int *count;
    ~Counted() { ++*count; }
};

__attribute__((noinline)) void check(int x) {
    if (x == 7) throw x;
}

}  // namespace

// The call's chain of actions is a cleanup and then a handler.
extern "C" int cleans_up_and_catches(int x) {
    int count = 0;
    try {
        Counted local{&count};
        check(x);
    } catch (int) {
        return count;
    }
    return 0;
}

// The handler that fits is the last of a longer chain, and it is thrown again on the way.
extern "C" int catches_further_out(int x) {
    int count = 0;
    try {
        Counted outer{&count};
        try {
            Counted inner{&count};
            check(x);
        } catch (char) {
            return -1;
        } catch (...) {
            throw;
        }
    } catch (long) {
        return -2;
    } catch (int thrown) {
        return thrown + count;
    }
    return 0;
}

extern "C" int catches_another_type(int x) {
    int count = 0;
    try {
        Counted local{&count};
        check(x);
    } catch (char) {
        return count;
    }
    return 0;
}

// Counts once whether or not the callback unwinds.
extern "C" void counts_after(void (*callback)(int), int x, int *count) {
    Counted local{count};
    callback(x);
}
