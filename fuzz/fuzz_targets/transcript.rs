#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| mcp_lockstep_fuzz::transcript(data));
