/* A library that looks like an old libtensorflow or, with IS_STAND_IN, like our stand-in. */
#define EXPORTED __attribute__((visibility("default")))

EXPORTED const char *TF_Version(void);
const char *TF_Version(void) { return "1.4.0"; }

#ifdef IS_STAND_IN
EXPORTED const char tfrt_compat_marker = 1;
#endif
