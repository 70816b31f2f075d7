/** Waiting by a watch, since polling would blur the times and load the API server. */
const PATIENCE_MS = 300_000;

/** Gives a function that resolves, with the time, once the named object is accepted. Without a name, any change may be. */
export async function sightings(api, kind) {
  const latest = new Map();
  const waiting = new Set();
  await api.follow(kind, ({ object }) => {
    const atMs = performance.now();
    latest.set(object.metadata.name, object);
    for (const check of waiting) check(object, atMs);
  });
  return (name, accept) =>
    new Promise((resolve, reject) => {
      const giveUp = () => reject(new Error(`gave up on ${kind} ${name}: ${JSON.stringify(latest.get(name)?.status)}`));
      const timer = setTimeout(giveUp, PATIENCE_MS);
      const check = (object, atMs) => {
        if ((name && object.metadata.name !== name) || !accept(object)) return;
        waiting.delete(check);
        clearTimeout(timer);
        resolve(atMs);
      };
      waiting.add(check);
      if (latest.has(name)) check(latest.get(name), performance.now());
    });
}

export const isBound = ({ status }) => status?.phase === 'Healthy' && status.canaryStatus.stableRevision;

export const hasReleased =
  (version) =>
  ({ status }) =>
    status.release?.outcome === 'Succeeded' && status.release.images[0].endsWith(`:${version}`);

export const hasRolled =
  (version) =>
  ({ metadata, spec, status }) =>
    spec.template.spec.containers[0].image.endsWith(`:${version}`) &&
    status.observedGeneration === metadata.generation &&
    [status.replicas, status.updatedReplicas, status.availableReplicas].every((count) => count === spec.replicas);

export const awaitsApproval =
  (step) =>
  ({ status }) =>
    status.currentStepIndex === step && /waiting for approval/.test(status.message);
