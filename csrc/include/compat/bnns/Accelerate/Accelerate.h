#include "../bnns.h"
