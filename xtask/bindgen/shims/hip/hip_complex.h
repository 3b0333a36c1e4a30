// Empty: hipblaslt.h includes this, but its C API uses nothing of it.
