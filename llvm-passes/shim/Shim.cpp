#include "shim/Shim.h"
