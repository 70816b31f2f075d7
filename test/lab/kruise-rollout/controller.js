// Stands in for Kruise Rollout's pod. It converts, and admits every write, so that a test can write what Kruise would.
import { readFileSync } from 'node:fs';
import { createServer as createHealthServer } from 'node:http';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { convertRollout } from '../../../dist/kruise/conversion.js';

const convert = (object, apiVersion) =>
  object.kind === 'Rollout' ? convertRollout(object, apiVersion) : { ...object, apiVersion };

const tls = { cert: readFileSync('/certs/cert'), key: readFileSync('/certs/key') };
createServer(tls, async (call, reply) => {
  const { apiVersion, kind, request } = await json(call);
  const convertedObjects = request.objects?.map((object) => convert(object, request.desiredAPIVersion));
  const answer = convertedObjects ? { convertedObjects, result: { status: 'Success' } } : { allowed: true };
  reply.setHeader('content-type', 'application/json');
  reply.end(JSON.stringify({ apiVersion, kind, response: { uid: request.uid, ...answer } }));
}).listen(9876, () => createHealthServer((_call, reply) => reply.end()).listen(8081));
