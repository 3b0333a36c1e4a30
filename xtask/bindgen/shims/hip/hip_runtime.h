// Stands in for the device-side header, of which a C API needs only the host part.
#include <hip/hip_runtime_api.h>
#include <hip/hip_vector_types.h>
#include <hip/library_types.h>
