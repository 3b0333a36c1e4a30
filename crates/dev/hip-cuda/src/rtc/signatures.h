
// Spells a kernel's parameter types as `hsaco` reads them from a table of signatures.
namespace __hip_cuda {

struct Text {
    char bytes[4096] = {};
    int len = 0;
    constexpr void add(const char* __more) { while (*__more) bytes[len++] = *__more++; }
    constexpr void add(unsigned long long __number) {
        if (__number > 9) add(__number / 10);
        bytes[len++] = '0' + __number % 10;
    }
};

// The function's own name ends in `[with __T = float]`.
template <class __T> constexpr void add_name(Text& __text) {
    const char* __at = __PRETTY_FUNCTION__;
    while (*__at != '=') ++__at;
    __text.add(__at + 2);
    --__text.len;
}

template <class __T, class = void> struct Size { static constexpr unsigned long long bytes = 0; };
template <class __T> struct Size<__T, decltype(void(sizeof(__T)))> { static constexpr unsigned long long bytes = sizeof(__T); };

template <class __T, int = __is_enum(__T) ? 1 : __is_class(__T) || __is_union(__T) ? 2 : 0> struct Plain {
    static constexpr void to(Text& __text) { __text.add("other "), add_name<__T>(__text); }
};
template <class __T> struct Plain<__T, 1> : Plain<__underlying_type(__T)> {};
template <class __T> struct Plain<__T, 2> {
    static constexpr void to(Text& __text) {
        __text.add("struct "), __text.add(Size<__T>::bytes), __text.add(" "), add_name<__T>(__text);
    }
};

template <class __T> struct Bare { using Type = __T; static constexpr bool is_const = false; };
template <class __T> struct Bare<const __T> : Bare<__T> { static constexpr bool is_const = true; };
template <class __T> struct Bare<volatile __T> : Bare<__T> {};
template <class __T> struct Bare<const volatile __T> : Bare<const __T> {};

template <class __T> struct Spell : Plain<__T> {};
template <> struct Spell<bool> { static constexpr void to(Text& __text) { __text.add("bool"); } };
template <class __T, decltype(sizeof 0) __N> struct Spell<__T[__N]> : Spell<__T> {};
template <class __T> struct Spell<__T*> {
    static constexpr void to(Text& __text) {
        __text.add(Bare<__T>::is_const ? "*const " : "*mut ");
        Spell<typename Bare<__T>::Type>::to(__text);
    }
};
template <class __T> struct Spell<__T* __restrict__> : Spell<__T*> {};

template <class __Kernel> struct Parameters;
template <class... __T> struct Parameters<void(__T...)> {
    static constexpr Text spell() {
        Text __text;
        const int __in_order[] = {0, (__text.add("\t"), Spell<__T>::to(__text), 0)...};
        __text.bytes[__text.len] = __in_order[0];
        return __text;
    }
};

}
