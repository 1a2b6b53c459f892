// What the package's build system would write.
#define GOOGLE_NAMESPACE ::google
#define HASH_FUN_H <functional>
#define HAVE_LONG_LONG 1
#define HAVE_STDINT_H 1
#define HAVE_UINT16_T 1
#define SPARSEHASH_HASH std::hash
#define _START_GOOGLE_NAMESPACE_ namespace google {
#define _END_GOOGLE_NAMESPACE_ }
