/* What libjpeg's build system would find out, for the library alone. */
#define BUILD "0"
#define FALLTHROUGH
#define HAVE_BUILTIN_CTZL
#define HIDDEN
#define INLINE inline __attribute__((always_inline))
#define PACKAGE_NAME "jpeg"
#define SIZEOF_SIZE_T 4
#define THREAD_LOCAL
#define VERSION "0"
