/* The truepow pass, for a tool built on MLIR 22's shared library. Link libtruepow_plugin.so. */
#ifndef TRUEPOW_H
#define TRUEPOW_H

#ifdef __cplusplus
extern "C" {
#endif

/* Registers the pass, so that `--truepow` and pipelines such as `truepow{accuracy=fast}` can name it.
   Call it before options or pipelines are parsed. Further calls do nothing. */
void truepowRegisterPass(void);

#ifdef __cplusplus
}
#endif

#endif
