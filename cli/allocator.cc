// The IR of a large graph is millions of small objects, on which the C library's allocator spends
// two fifths of a build. The program uses mimalloc. A program that links npuc chooses its own.

#include <mimalloc-new-delete.h>
