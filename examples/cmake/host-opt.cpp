#include "mlir/IR/DialectRegistry.h"
#include "mlir/InitAllDialects.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "truepow.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  mlir::registerAllDialects(registry);
  truepowRegisterPass();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "a host of truepow\n", registry));
}
