"""Write the cffi module's C source. The public header is the only declaration of the API."""

import re
import sys
from pathlib import Path

from cffi import FFI

header = Path(__file__).with_name("tensorio.h").read_text(encoding="utf-8")
ffi = FFI()
ffi.cdef(re.sub(r"^#ifdef __cplusplus\n.*\n#endif$|^#.*$", "", header, flags=re.MULTILINE))
ffi.set_source("_tensorio.core", '#include "tensorio.h"')
ffi.emit_c_code(sys.argv[1])
