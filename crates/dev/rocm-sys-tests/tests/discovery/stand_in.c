/* A library with a few of ROCm's names. Its functions return TAG, which tells the installs apart. */

#if defined(AMDHIP64) || defined(EVERYTHING)
int hipRuntimeGetVersion(int *version) { *version = VERSION; return 0; }
int hipInit(void) { return TAG; }

/* Compiles, which takes a while. hipDeviceSynchronize tells whether that is going on. */
int usleep(unsigned);
static _Atomic int compiling;
int hipStreamCreate(void) { compiling = 1; usleep(300000); compiling = 0; return TAG; }
int hipDeviceSynchronize(void) { return compiling; }

/* hipGetLastError tells whether another library's initialiser is running. */
_Atomic int initialising;
int hipGetLastError(void) { return initialising; }

int hipDrvGraphExecMemsetNodeSetParams(void) { return TAG; }
#endif

#if defined(HIPRTC) || defined(EVERYTHING)
int hiprtcVersion(void) { return TAG; }
#endif

#if defined(ROCFFT) || defined(EVERYTHING)
/* Its own tag, and then that of the HIP to which it is bound. */
int hipInit(void);
int rocfft_setup(void) { return TAG * 10 + hipInit(); }

/* Whether it was loaded while HIP compiled. */
int hipDeviceSynchronize(void);
static int overlapped;
__attribute__((constructor)) static void start(void) { overlapped = hipDeviceSynchronize(); }
int rocfft_cleanup(void) { return overlapped; }
#endif

#ifdef ROCTX64
int roctxRangePushA(void) { return TAG; }
int roctx_version_major(void) { return 4; }
#endif

#ifdef ROCPROFILER_SDK_ROCTX
int roctxRangePushA(void) { return TAG + 100; }
#endif

#ifdef SLOW
/* An initialiser that takes a while, and whose objects must not be destroyed meanwhile. */
int usleep(unsigned), __cxa_atexit(void (*)(void *), void *, void *);
extern _Atomic int initialising;
static void destroy(void *unused) { if (initialising) __builtin_trap(); }
__attribute__((constructor)) static void start_slowly(void) {
    __cxa_atexit(destroy, 0, 0);
    initialising = 1;
    usleep(1000000);
    initialising = 0;
}
#endif
