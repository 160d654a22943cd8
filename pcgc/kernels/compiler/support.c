// What the library needs besides its kernels: a test of the processor, and the few routines that LLVM expects of a
// C library. With these it imports nothing.

typedef __SIZE_TYPE__ size_t;
typedef unsigned char block __attribute__((vector_size(32), aligned(1), may_alias));

#ifdef _WIN32
#define PUBLIC __declspec(dllexport)
#else
#define PUBLIC __attribute__((visibility("default")))
#endif

#ifdef __x86_64__
typedef struct { unsigned a, b, c, d; } registers;

static registers cpuid(unsigned leaf) {
    registers found;
    __asm__("cpuid" : "=a"(found.a), "=b"(found.b), "=c"(found.c), "=d"(found.d) : "a"(leaf), "c"(0));
    return found;
}

static int has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// The place of the best set in INSTRUCTION_SETS that both the processor and the system support.
PUBLIC int pcgc_instruction_set(void) {
    // SSE3, SSSE3, FMA, CX16, SSE4.1, SSE4.2, MOVBE, POPCNT, OSXSAVE, AVX and F16C
    unsigned basic = 1 | 1 << 9 | 1 << 12 | 1 << 13 | 1 << 19 | 1 << 20 | 1 << 22 | 1 << 23 | 1 << 27 | 1 << 28 | 1 << 29;
    if (cpuid(0).a < 7 || !has(cpuid(1).c, basic)) return 0;
    unsigned saved, high;  // the registers that the system saves
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(high) : "c"(0));
    registers extended = cpuid(7);
    // YMM; BMI1, AVX2 and BMI2; LZCNT
    if (!has(saved, 0x06) || !has(extended.b, 1 << 3 | 1 << 5 | 1 << 8) || !has(cpuid(0x80000001).c, 1 << 5)) return 0;
    if (!has(saved, 0xE0) || !has(extended.b, 1 << 16 | 1 << 30)) return 1;  // ZMM; AVX-512 F and BW
    return has(extended.c, 1 << 11) ? 3 : 2;  // VNNI
}

// Plain x86-64 has no instruction that rounds. From 2^52 on, every double is a whole number.
double rint(double value) {
    double size = __builtin_fabs(value);
    return size < 0x1p52 ? __builtin_copysign(size + 0x1p52 - 0x1p52, value) : value;
}

double floor(double value) { return rint(value) > value ? rint(value) - 1 : rint(value); }
double ceil(double value) { return -floor(-value); }
double trunc(double value) { return __builtin_copysign(floor(__builtin_fabs(value)), value); }
float rintf(float value) { return rint(value); }
float floorf(float value) { return floor(value); }
float ceilf(float value) { return ceil(value); }
float truncf(float value) { return trunc(value); }
#else
PUBLIC int pcgc_instruction_set(void) { return 0; }
#endif

void *memset(void *start, int value, size_t size) {
    unsigned char *to = start;
    for (; size >= sizeof(block); size -= sizeof(block), to += sizeof(block)) *(block *)to = (block){0} + (unsigned char)value;
    while (size--) *to++ = value;
    return start;
}

void *memmove(void *start, const void *source, size_t size) {
    unsigned char *to = start;
    const unsigned char *from = source;
    if ((size_t)to - (size_t)from < size) {  // a forward copy would overwrite what it has yet to read
        while (size--) to[size] = from[size];
        return start;
    }
    for (; size >= sizeof(block); size -= sizeof(block), to += sizeof(block), from += sizeof(block)) {
        block moved = *(const block *)from;
        *(block *)to = moved;
    }
    while (size--) *to++ = *from++;
    return start;
}

void *memcpy(void *start, const void *source, size_t size) { return memmove(start, source, size); }

#ifdef _WIN32
int _fltused;

// Windows grows a stack a page at a time, so a function with a large frame first calls this to touch each page.
__attribute__((naked)) void __chkstk(void) {
#ifdef __x86_64__  // rax has the frame's size, and only r10, r11 and the flags may change
    __asm__("lea 8(%rsp), %r10\n mov %rax, %r11\n"
            "1: sub $4096, %r10\n testb $0, (%r10)\n sub $4096, %r11\n jg 1b\n ret");
#else  // x15 has the frame's size over 16, and only x16, x17 and the flags may change
    __asm__("lsl x16, x15, #4\n mov x17, sp\n"
            "1: sub x17, x17, #4096\n ldr xzr, [x17]\n subs x16, x16, #4096\n b.gt 1b\n ret");
#endif
}
#endif
