#include "suites/judge.h"
