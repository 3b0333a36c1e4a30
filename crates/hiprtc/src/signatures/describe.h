// Spells types as the text that the `hsaco` crate reads. Each struct here is a run of characters.
// It must compile as C++14, with no header.
namespace __hsaco {

template <class... Parts> struct Join;
template <class Last> struct Join<Last> { Last last{}; };
template <class First, class... Rest> struct Join<First, Rest...> { First first; Join<Rest...> rest; constexpr Join() : first{}, rest{} {} };
// Eight at a time, or a long list of parameters would pass the compiler's depth of 512.
template <class A, class B, class C, class D, class E, class F, class G, class H, class Next, class... Rest>
struct Join<A, B, C, D, E, F, G, H, Next, Rest...> {
    Join<A, B, C, D, E, F, G, H> first;
    Join<Next, Rest...> rest;
    constexpr Join() : first{}, rest{} {}
};

template <char... C> struct Chars { char text[sizeof...(C)] = {C...}; };
template <unsigned long long N, char... C> struct Digits { using Text = typename Digits<N / 10, '0' + N % 10, C...>::Text; };
template <char... C> struct Digits<0, C...> { using Text = Chars<C...>; };
template <unsigned long long N> using Number = typename Digits<N / 10, '0' + N % 10>::Text;

struct Void { char text[5] = "void"; };
struct Bool { char text[5] = "bool"; };
struct ToConst { char text[8] = "*const "; };
struct ToMutable { char text[6] = "*mut "; };
struct Vector { char text[8] = "vector "; };
struct Struct { char text[8] = "struct "; };
struct Other { char text[7] = "other "; };

// The compiler's name for a type, which ends the function's own: `… [T = float]`.
template <class T> constexpr const char* pretty() { return __PRETTY_FUNCTION__; }
template <class T> struct Name {
    static constexpr int start() { int at = 0; while (pretty<T>()[at] != '=') ++at; return at + 2; }
    static constexpr int from = start(), len = __builtin_strlen(pretty<T>()) - 1 - from;
    char text[len];
    constexpr Name() : text{} { for (int at = 0; at < len; ++at) text[at] = pretty<T>()[from + at]; }
};

template <class T, class = void> struct Size { static constexpr unsigned long long value = 0; };
template <class T> struct Size<T, decltype(void(sizeof(T)))> { static constexpr unsigned long long value = sizeof(T); };

template <class T> struct IsConst { using Text = ToMutable; };
template <class T> struct IsConst<const T> { using Text = ToConst; };

template <class T> T& some();
template <class T> struct Spell;

// Only clang's own vectors can be shuffled.
template <class T, class = void> struct Builtin { using Text = Join<Other, Name<T>>; };
template <class T> struct Builtin<T, decltype(void(__builtin_shufflevector(some<T>(), some<T>(), 0)))> {
    using Text = Join<Vector, Number<sizeof(T)>, Chars<' '>, typename Spell<__remove_cvref(decltype(some<T>()[0]))>::Text>;
};

template <class T, int = __is_enum(T) ? 1 : __is_integral(T) ? 2 : __is_class(T) || __is_union(T) ? 3 : 0>
struct Plain : Builtin<T> {};
template <class T> struct Plain<T, 1> : Spell<__underlying_type(T)> {};
template <class T> struct Plain<T, 2> { using Text = Join<Chars<__is_signed(T) ? 'i' : 'u'>, Number<8 * sizeof(T)>>; };
template <class T> struct Plain<T, 3> { using Text = Join<Struct, Number<Size<T>::value>, Chars<' '>, Name<T>>; };

template <class T> struct Spell : Plain<T> {};
template <> struct Spell<void> { using Text = Void; };
template <> struct Spell<bool> { using Text = Bool; };
template <> struct Spell<float> { using Text = Chars<'f', '3', '2'>; };
template <> struct Spell<double> { using Text = Chars<'f', '6', '4'>; };
template <class T> using Spelled = typename Spell<__remove_cv(__remove_all_extents(T))>::Text;
template <class T> struct Spell<T*> { using Text = Join<typename IsConst<T>::Text, Spelled<T>>; };
template <class T> struct Spell<T* __restrict> : Spell<T*> {};
template <class T> struct Spell<T&> : Spell<T*> {};
template <class T> struct Spell<T&&> : Spell<T*> {};

// A name expression may name a variable, which has no parameters.
template <class T> struct Parameters { using Text = Chars<'\n'>; };
template <class... T> struct Parameters<void (*)(T...)> { using Text = Join<Join<Chars<'\t'>, Spelled<T>>..., Chars<'\n'>>; };
#if __cpp_noexcept_function_type
template <class... T> struct Parameters<void (*)(T...) noexcept> : Parameters<void (*)(T...)> {};
#endif

}
