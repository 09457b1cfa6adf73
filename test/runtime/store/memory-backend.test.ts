import { MemoryBackend } from "../../../src/runtime/store/backends/memory";
import { testBackendContract } from "./backend-contract";

const backend = new MemoryBackend();
testBackendContract(() => backend);
