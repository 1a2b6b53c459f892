/* Texts for libjpeg's table of messages, which the workload never prints. */
#define JCOPYRIGHT ""
#define JCOPYRIGHT_SHORT ""
#define JVERSION ""
