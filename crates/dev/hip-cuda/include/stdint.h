#ifndef __HIP_CUDA_STDINT_H
#define __HIP_CUDA_STDINT_H

#define __HIP_CUDA_INTEGERS(__name, __type)           \
    typedef signed __type __name##_t;                 \
    typedef unsigned __type u##__name##_t;            \
    namespace std {                                   \
    using ::__name##_t;                               \
    using ::u##__name##_t;                            \
    }
__HIP_CUDA_INTEGERS(int8, char)
__HIP_CUDA_INTEGERS(int16, short)
__HIP_CUDA_INTEGERS(int32, int)
__HIP_CUDA_INTEGERS(int64, long)
__HIP_CUDA_INTEGERS(intptr, long)
#undef __HIP_CUDA_INTEGERS

#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807L
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615UL
#define SIZE_MAX UINT64_MAX

#endif
