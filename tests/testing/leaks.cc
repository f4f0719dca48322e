// ONNX Runtime's processor detection keeps two allocations, which LeakSanitizer must not report.

// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier,clang-diagnostic-reserved-identifier):
// LeakSanitizer looks for this name.
extern "C" const char* __lsan_default_suppressions() { return "leak:cpuinfo_x86_linux_init\n"; }
