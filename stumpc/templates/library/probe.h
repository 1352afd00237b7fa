EXPORT int stumpc_runs_avx512(void) { return cpu_has_avx512(); }
EXPORT int stumpc_runs_avx2(void) { return cpu_has_avx2(); }
