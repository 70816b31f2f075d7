// The thread that runs scripts.
import { parentPort } from 'node:worker_threads';
import { evaluate } from './evaluate.ts';
import type { ScriptCall } from '../api/script.ts';

parentPort?.on('message', (call: ScriptCall) => parentPort?.postMessage(evaluate(call)));
