/* A DLL with a few of ROCm's names, for ci/windows. TAG tells the installs apart. */
#include <windows.h>

#ifdef COMGR
int comgr_tag(void) { return TAG; }
#endif

#ifdef HIP
int hipRuntimeGetVersion(int *version) { *version = 71700000; return 0; }
int hipInit(void) { return TAG; }

/* The tag of its compiler, which it opens by a bare name, as HIP does. */
int hipGetLastError(void) {
    HMODULE comgr = LoadLibraryA("amd_comgr_3.dll");
    return comgr ? ((int (*)(void))(void *)GetProcAddress(comgr, "comgr_tag"))() : 0;
}
#endif

#ifdef HIPRTC
int hiprtcVersion(void) { return TAG; }
#endif

#ifdef ROCFFT
/* Its own tag, and then that of the HIP to which it is bound. */
int hipInit(void);
int rocfft_setup(void) { return TAG * 10 + hipInit(); }
#endif

#ifdef RANDOM
/* Rust's standard library seeds its hash maps from this, and Wine 8 lacks it. */
BOOLEAN NTAPI SystemFunction036(void *buffer, ULONG length);
BOOL WINAPI ProcessPrng(BYTE *buffer, SIZE_T length) { return SystemFunction036(buffer, length); }
#endif
