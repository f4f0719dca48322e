// ONNX Runtime's processor detection keeps two allocations, which LeakSanitizer must not report.

const char* LeakSuppressions() __asm__("__lsan_default_suppressions");
const char* LeakSuppressions() { return "leak:cpuinfo_x86_linux_init\n"; }
