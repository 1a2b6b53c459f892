/* What libjpeg's build system would find out. */
#define BITS_IN_JSAMPLE 8
#define JPEG_LIB_VERSION 62
#define MEM_SRCDST_SUPPORTED
#define NO_GETENV
