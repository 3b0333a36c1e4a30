// Stands in for a C++ class that the C APIs pass by pointer only.
#pragma once
typedef struct {
    unsigned short bits;
} __half;
