// Histories that once broke a promise, cut down to what matters. They are written out, since a seed's history changes
// whenever the generator does. The first image is v2 unless `first` says otherwise.
import { BY_HEADER } from './manifests.ts';

const half = [{ replicas: '50%', traffic: '50%' }];
const fifth = [{ replicas: 1, traffic: '20%' }];
const careful = { maxSurge: 1, maxUnavailable: 0 };
const atRest = (...action) => ['rest', action];
const atOnce = (...action) => [{ writes: 0 }, action];

/** `race` happens after Sluice's next write, then in another run after two writes, and so on up to `writes`. */
export const REGRESSIONS = {
  'the pin goes when a Rollout is removed by force together with its workload': {
    setup: { steps: fifth },
    events: [atRest('deleteRollout', true), atOnce('recreate', false, 1)],
  },
  'an earlier candidate’s pod does not take the place of the last stable one': {
    setup: { replicas: 3, limits: { maxSurge: 0, maxUnavailable: 1 }, steps: [{ replicas: 2, matches: BY_HEADER }] },
    events: [atRest('newImage'), [{ writes: 2 }, ['ask', 'skip']]],
    runs: 10,
  },
  'a DaemonSet’s step that stops while a node is empty keeps the pin': {
    setup: { kind: 'DaemonSet', replicas: 3, steps: [{ replicas: 1, matches: BY_HEADER }] },
    events: [[{ ms: 400 }, ['storeInvalidSteps', []]]],
    runs: 10,
  },
  'an apply just after a StatefulSet is made again does not become the revision of its missing pods': {
    setup: { kind: 'StatefulSet', steps: fifth },
    events: [atRest('revert'), atRest('scale', 0), atRest('newImage'), atRest('recreate', true, 1), atOnce('apply')],
  },
  'at 0 replicas, stable is the last template that went out, even if no pass saw it': {
    setup: { replicas: 0, revisionHistoryLimit: 1, steps: fifth },
    events: [[{ writes: 1 }, ['newImage']], atRest('scale', 2)],
    runs: 20,
  },
  'a Rollout that is removed by force during a blue-green switch leaves an ALB targets': {
    setup: { style: 'blueGreen', routing: 'alb', steps: [{ replicas: 2, traffic: '100%' }] },
    events: [atRest('ask', 'approve')],
    race: [['deleteRollout', true]],
    writes: 6,
  },
  'a StatefulSet’s candidate does not grow with a scale-up while its step is stopped': {
    setup: { kind: 'StatefulSet', replicas: 3, steps: [{ replicas: 1, traffic: '100%' }] },
    first: ['newImage', '-slow'],
    events: [
      atRest('evict', 5),
      [{ ms: 900 }, ['storeInvalidSteps', []]],
      [{ writes: 1 }, ['scale', 5]],
      [{ ms: 60_000 }, ['touch']],
    ],
    runs: 10,
  },
  'a restore while Kubernetes rolls keeps the old pods in a Service that selects a version': {
    setup: { selectsVersion: true, steps: fifth },
    first: ['newImage', '-never'],
    events: [atRest('ask', 'promote-full'), atRest('restore', 10, true)],
    runs: 30,
  },
  'a restored route whose canary Service was left out gives the candidate none of its weight': {
    setup: { style: 'blueGreen', routing: 'gateway', steps: [{ replicas: 1, traffic: '0%' }, ...half] },
    events: [atRest('ask', 'approve'), atRest('restore', 0, false)],
    runs: 60,
  },
  'an undo does not copy the patch from a restored candidate’s ReplicaSet': {
    setup: { style: 'canary', patchesPods: true, steps: fifth },
    events: [atRest('restore', 0, true), [{ writes: 4 }, ['undo', 1]]],
    runs: 10,
  },
  'the last serving pod stays until stable has one, although maxUnavailable lets all go': {
    setup: {
      version: 'v1-crash',
      limits: { maxSurge: 1, maxUnavailable: 2 },
      preStopSeconds: 8,
      steps: [{ replicas: '100%', traffic: '20%' }, { replicas: 2 }],
    },
    events: [atRest('ask', 'approve'), atRest('newImage')],
    runs: 10,
  },
  'Sluice and Kruise do not both use a CloneSet’s maxUnavailable': {
    setup: {
      kind: 'CloneSet',
      routing: 'none',
      version: 'v1-crash',
      replicas: 3,
      limits: { maxSurge: 0, maxUnavailable: 1 },
      steps: [{ replicas: '50%' }, { replicas: '50%', pause: { duration: 20 } }],
      jitter: 221_274_009,
    },
    first: ['newImage', '-slow', 'apply'],
    events: [
      [{ writes: 1 }, ['newImage', '-slow']],
      atOnce('outage', 4),
      [{ writes: 4 }, ['webhookOutage', 45]],
      atRest('rivalWebhook', 'last'),
      atRest('goBack'),
      [{ writes: 4 }, ['webhookOutage', 15]],
    ],
  },
  'an extra pod of a broken stable revision leaves a fix room to replace the last candidate': {
    setup: {
      version: 'v1-crash',
      progressDeadlineSeconds: 120,
      checked: true,
      steps: [{ replicas: 2, traffic: '50%' }],
    },
    first: ['newImage', '-bad'],
    events: [],
  },
  'a long obstacle is not blamed on pods that flapped before it': {
    setup: { style: 'canary', routing: 'none', steps: [{ replicas: 2 }] },
    events: [
      atRest('unready', 0, 1),
      atRest('unready', 0, 1),
      atRest('unready', 0, 1),
      atRest('storeInvalidSteps', [{ replicas: '1' }]),
    ],
  },
  'a revert just as a restored release puts its template back is a revert': {
    setup: { kind: 'StatefulSet', steps: fifth },
    events: [atRest('restore', 10, false)],
    race: [['revert']],
    writes: 5,
    runs: 15,
  },
  'a deleted Rollout stays until the second Deployment has gone': {
    setup: { style: 'blueGreen', steps: fifth },
    first: ['newImage', '-crash'],
    events: [atRest('deleteRollout')],
    race: [['recreate', true, 1]],
    writes: 10,
    runs: 30,
  },
  'a DaemonSet with no Rollout waits for its routers before it replaces an earlier template’s pods': {
    setup: { kind: 'DaemonSet', routing: 'alb', replicas: 3, selectsVersion: true, steps: fifth },
    events: [
      [{ writes: 1 }, ['rivalWebhook', 'last']],
      atRest('deadNode', 0, 400),
      [{ ms: 100_000 }, ['deleteRollout']],
      [{ ms: 30_000 }, ['scale', 4]],
    ],
  },
  'a preview stays shut when its workload is orphaned while stable has no ready pod': {
    setup: { steps: [{ replicas: 1, traffic: '0%' }, ...fifth] },
    events: [atRest('evict', 3), atOnce('recreate', true, 20)],
  },
  'a DaemonSet’s step of 100% gives an earlier candidate’s pods no request': {
    setup: {
      kind: 'DaemonSet',
      replicas: 3,
      steps: [
        { replicas: '20%', traffic: '0%' },
        { replicas: '100%', traffic: '100%' },
      ],
    },
    events: [atRest('unready', 1, 15), atOnce('newImage')],
  },
  'a DaemonSet’s promotion gives an earlier candidate’s pods no request': {
    setup: { kind: 'DaemonSet', replicas: 4, steps: [{ replicas: 2, traffic: '10%' }] },
    events: [atRest('newImage'), atOnce('ask', 'promote-full'), [{ writes: 2 }, ['ask', 'promote-full']]],
  },
  'a third version does not pass a StatefulSet’s open partition': {
    setup: { kind: 'StatefulSet', steps: half },
    events: [atRest('newImage')],
  },
  'a third version does not pass a CloneSet’s open partition': {
    setup: { kind: 'CloneSet', steps: half },
    events: [atRest('newImage')],
  },
  'a third version on an Advanced DaemonSet replaces the second before the last stable pod': {
    setup: { kind: 'DaemonSet', advanced: true, replicas: 2, steps: half, jitter: 1625142840 },
    events: [atRest('newImage')],
  },
  'a revert that races a blue-green hand-over keeps the serving pods': {
    setup: {
      style: 'blueGreen',
      routing: 'service',
      steps: [{ replicas: 1 }],
      limits: { ...careful, maxSurge: '100%' },
    },
    events: [atRest('ask', 'approve')],
    race: [['goBack']],
  },
  'an abort that races the end of the hold does not pin pods that are going': {
    setup: { routing: 'gateway', steps: half, limits: { maxSurge: 0, maxUnavailable: 1 }, minReadySeconds: 3 },
    events: [atRest('ask', 'approve')],
    race: [['ask', 'abort']],
  },
  'an abort late in a promotion does not exchange the targets of an ALB': {
    setup: { style: 'blueGreen', routing: 'alb', steps: half, slowestRouter: true },
    events: [atRest('ask', 'approve')],
    race: [['ask', 'abort']],
  },
  'a hold in the middle of a rolling update costs no available pod': {
    setup: { style: 'canary', replicas: 4, steps: [{ replicas: 2 }], limits: { maxSurge: 0, maxUnavailable: 1 } },
    first: ['newImage', '-crash'],
    events: [atRest('ask', 'promote-full'), atRest('ask', 'abort')],
  },
  'a candidate that was never handed over does not become stable': {
    setup: { style: 'canary', steps: [{ replicas: 2, traffic: '50%' }] },
    events: [atRest('ask', 'approve')],
    race: [['crash', 1], ['newImage']],
    writes: 18,
  },
  'a revert after the hand-over does not make the candidate’s set again': {
    setup: { style: 'blueGreen', version: 'v1-crash', steps: half },
    events: [atRest('ask', 'approve')],
    race: [['goBack']],
  },
  'a scale to 0 keeps the pin while the second Deployment has no set yet': {
    setup: { style: 'blueGreen', steps: [{ replicas: 2, matches: BY_HEADER }] },
    events: [],
    race: [['scale', 0]],
    writes: 9,
  },
  'a rollback at 0 replicas removes the pods beside stable': {
    setup: { style: 'blueGreen', steps: half },
    events: [atRest('ask', 'abort'), atOnce('scale', 0), atRest('revert')],
  },
  'a StatefulSet gets to a step with fewer pods and less traffic': {
    setup: {
      kind: 'StatefulSet',
      replicas: 3,
      steps: [
        { replicas: 2, traffic: '50%' },
        { replicas: 1, traffic: '20%' },
      ],
    },
    events: [],
  },
  'a step with less traffic does not wait for a broken stable revision': {
    setup: {
      style: 'canary',
      version: 'v1-crash',
      steps: [
        { replicas: 2, traffic: '50%' },
        { replicas: 1, traffic: '20%' },
      ],
    },
    events: [],
  },
  'a step with fewer pods comes to rest beside a broken stable revision': {
    setup: { version: 'v1-crash', routing: 'none', steps: [{ replicas: 2 }, { replicas: 1 }] },
    events: [],
  },
  'a superseded preview gets no request when the Rollout is disabled': {
    setup: { steps: [{ replicas: 1, matches: BY_HEADER }] },
    events: [atRest('newImage'), [{ writes: 1 }, ['setDisabled', true]]],
  },
  'a step that replaces every pod pauses only once the last stable one has gone': {
    setup: { steps: [...half, { replicas: 2, traffic: '60%' }] },
    events: [],
  },
  'a canary Service that is made again is not named on the strength of the last one’s endpoints': {
    setup: { routing: 'traefik', steps: [...half, { replicas: 1, pause: { duration: 0 } }, ...half] },
    events: [],
    runs: 100,
  },
  'a scale to 0 at the start does not cost the stable set under a revisionHistoryLimit of 0': {
    setup: { revisionHistoryLimit: 0, steps: half },
    events: [[{ writes: 1 }, ['crash', 4]], atOnce('scale', 0)],
    outcomes: ['Succeeded'],
  },
  'a release that follows another at once waits for the last pin to lift': {
    setup: { style: 'blueGreen', steps: half, limits: { ...careful, maxSurge: '100%' }, slowestRouter: true },
    events: [atRest('ask', 'approve')],
    race: [['newImage'], ['setDisabled', true]],
  },
  'an abort that was judged on old pods still returns to stable': {
    setup: { kind: 'CloneSet', routing: 'none', steps: [{ replicas: 2 }], limits: { maxSurge: 1, maxUnavailable: 2 } },
    first: ['loseEvents', 'Pod', 15],
    events: [atOnce('newImage'), [{ ms: 300 }, ['ask', 'abort']]],
  },
  'a candidate is never left as the only active set': {
    setup: {
      version: 'v1-crash',
      replicas: 3,
      limits: { maxSurge: 0, maxUnavailable: 1 },
      steps: [{ replicas: 1 }, { replicas: 2 }],
    },
    events: [atRest('newImage')],
  },
  'a Recreate Deployment runs one version while a broken one is replaced': {
    setup: { limits: 'Recreate', steps: half },
    first: ['newImage', '-never'],
    events: [],
  },
  'the grace periods of an ALB do not add up to the progress deadline': {
    setup: { style: 'blueGreen', routing: 'alb', replicas: 4, steps: half, progressDeadlineSeconds: 70 },
    events: [atRest('approveAll')],
    outcomes: ['Succeeded'],
  },
  'a step that waits causes no write when its last trouble expires': {
    setup: { steps: half },
    events: [[{ ms: 100_000 }, ['apply']]],
  },
  'a deleted Rollout leaves no mark on a ReplicaSet': {
    setup: { routing: 'none', steps: [{ replicas: 1 }] },
    events: [atRest('deleteRollout')],
    runs: 200,
  },
  'an abort does not pin the last stable pod as it is being replaced': {
    setup: { kind: 'CloneSet', steps: [{ replicas: 1, matches: BY_HEADER }] },
    events: [atRest('editSteps', [{ replicas: '100%', route: '20%' }])],
    race: [['ask', 'abort']],
    writes: 9,
  },
  'a third version does not take the only stable pod of a StatefulSet that is rolling back': {
    setup: { kind: 'StatefulSet', routing: 'traefik', steps: [{ replicas: 2, traffic: '20%' }, ...half] },
    events: [atRest('ask', 'abort')],
    race: [['newImage']],
    runs: 72,
  },
  'nor does it with a smaller first step': {
    setup: { kind: 'StatefulSet', steps: [...half, { replicas: 2, traffic: '20%' }, ...half] },
    events: [atRest('ask', 'approve'), atRest('ask', 'abort')],
    race: [['newImage']],
    runs: 72,
  },
  'an abort ends even if stable is broken, when the candidate’s pods serve nothing': {
    setup: { style: 'blueGreen', version: 'v1-crash', steps: [{ replicas: 1, matches: BY_HEADER }] },
    events: [atRest('ask', 'promote-full'), [{ writes: 1 }, ['ask', 'abort']]],
  },
  'an aborted release over a broken stable revision leaves no pin when its Rollout is disabled': {
    setup: { version: 'v1-crash', steps: [{ replicas: 1, matches: BY_HEADER }] },
    events: [atRest('ask', 'abort'), atRest('setDisabled', true)],
  },
  'a Deployment that is being recreated keeps its stable set, whatever its history limit': {
    setup: { limits: 'Recreate', revisionHistoryLimit: 1, steps: half },
    events: [atRest('ask', 'approve'), [{ ms: 2000 }, ['newImage']], atRest('ask', 'abort')],
    runs: 20,
  },
  'a routed step of every pod waits for a broken StatefulSet without spinning': {
    setup: { kind: 'StatefulSet', routing: 'nginx', version: 'v1-crash', steps: [{ replicas: 2 }, ...half] },
    events: [],
  },
  'an abort keeps the pin while a CloneSet may still be making the candidate’s first pod': {
    setup: { kind: 'CloneSet', routing: 'alb', replicas: 3, steps: [{ replicas: 1, traffic: '0%' }] },
    events: [],
    race: [['ask', 'abort']],
    writes: 10,
    runs: 30,
  },
  'a blue-green promotion with no pod to hand over ends on the set that Kubernetes makes': {
    setup: { kind: 'Deployment', style: 'blueGreen', routing: 'nginx', steps: [{ replicas: 1, traffic: '20%' }] },
    first: ['newImage', '-crash'],
    events: [atRest('ask', 'promote-full'), atRest('scale', 0)],
    race: [['scale', 1]],
    writes: 10,
    runs: 30,
  },
  'a retry of a template that never had a ReplicaSet asks for it to be applied again': {
    setup: { kind: 'Deployment', style: 'partition', limits: 'Recreate', steps: [{ replicas: '100%' }] },
    events: [[{ writes: 6 }, ['ask', 'abort']], atRest('ask', 'retry')],
  },
  'a Rollout that is removed by force leaves the pin until the candidate has gone': {
    setup: { style: 'canary', routing: 'nginx', steps: [{ replicas: 1, traffic: '20%' }] },
    events: [atRest('newImage'), atOnce('deleteRollout', true)],
    runs: 10,
  },
  'a superseded candidate stays shut out while it stops, although the Rollout is being deleted': {
    setup: { routing: 'nginx', preStopSeconds: 8, steps: [{ replicas: 1, traffic: '20%' }] },
    events: [atRest('newImage'), atOnce('deleteRollout', false)],
    runs: 10,
  },
  'pods that a scale-down is about to take do not make a StatefulSet’s step one of every pod': {
    setup: {
      kind: 'StatefulSet',
      routing: 'nginx',
      replicas: 5,
      steps: [
        { replicas: '75%', traffic: '0%' },
        { replicas: 1, traffic: '0%' },
      ],
    },
    events: [atRest('ask', 'approve'), [{ writes: 1 }, ['scale', 2]]],
  },
  'a template that the user’s partition keeps from every pod does not become stable': {
    setup: { kind: 'StatefulSet', routing: 'nginx', steps: half },
    events: [
      atRest('ask', 'abort'),
      atRest('setDisabled', true),
      atRest('setDisabled', false),
      atRest('goBack', 'patch'),
    ],
  },
  'a Rollout that is removed by force at the hand-back leaves no mark on a ReplicaSet': {
    setup: {
      routing: 'nginx',
      steps: [{ replicas: 1, traffic: '20%' }],
      limits: { maxSurge: 1, maxUnavailable: 2 },
      jitter: 369330397,
    },
    events: [atRest('ask', 'approve'), [{ ms: 30 }, ['ask', 'approve']], [{ writes: 7 }, ['deleteRollout', true]]],
  },
  'an aborted template stays held until the routers have seen the pin go': {
    setup: { style: 'canary', routing: 'nginx', steps: [{ replicas: 1, traffic: '20%' }], jitter: 1133224279 },
    events: [atRest('ask', 'abort'), [{ writes: 4 }, ['deleteRollout', false]], [{ writes: 9 }, ['replace']]],
  },
  'a revert under a late watch of pods keeps them available': {
    setup: {
      routing: 'nginx',
      replicas: 5,
      steps: [
        { replicas: 1, traffic: '20%' },
        { replicas: '50%', traffic: '20%' },
      ],
      limits: { maxSurge: 0, maxUnavailable: 1 },
    },
    events: [atRest('staleCache', 'Pod', 45), atRest('ask', 'approve'), [{ ms: 24 }, ['goBack']]],
  },
  'a retry just after a revert does not wait for a template that Kubernetes has dropped': {
    setup: { routing: 'nginx', steps: fifth, revisionHistoryLimit: 0, progressDeadlineSeconds: 120, jitter: 508511448 },
    first: ['newImage', '-never'],
    events: [atRest('ask', 'promote-full'), [{ ms: 52_004 }, ['evict', 1]], atRest('goBack'), atRest('ask', 'retry')],
  },
  'a superseded preview gets no ordinary request while the stable pod’s node is away': {
    setup: {
      kind: 'DaemonSet',
      advanced: true,
      routing: 'nginx',
      steps: [{ replicas: '20%', matches: BY_HEADER }, ...half],
    },
    events: [atRest('deadNode', 1, 400), atRest('newImage')],
  },
  'a restored candidate that stands in for a broken stable revision grows to full size': {
    setup: { style: 'blueGreen', routing: 'nginx', steps: fifth, version: 'v1-crash' },
    events: [atRest('restore', 0, true)],
  },
  'leftovers beside a broken stable revision leave the candidate room for a full step': {
    setup: {
      routing: 'nginx',
      steps: [{ replicas: '100%', traffic: '20%' }, ...fifth],
      limits: { maxSurge: '100%', maxUnavailable: 0 },
      version: 'v1-crash',
    },
    events: [atRest('rivalWebhook', 'last')],
  },
  'a selector is put back although the workload is replaced just after its Rollout has gone': {
    setup: { kind: 'DaemonSet', routing: 'nginx', steps: [{ replicas: '20%', traffic: '20%' }], selectsVersion: true },
    events: [atRest('deleteRollout', false)],
  },
  'an abort in the last moment of a release returns, although Kubernetes has dropped the stable set': {
    setup: { style: 'canary', routing: 'none', steps: [{ replicas: 1 }], revisionHistoryLimit: 0 },
    events: [atRest('ask', 'approve')],
    race: [['ask', 'abort']],
    writes: 12,
    runs: 12,
  },
  'a version that supersedes a promotion gets no pod before the pin is back': {
    setup: { kind: 'DaemonSet', routing: 'nginx', replicas: 4, steps: [{ replicas: '20%', traffic: '20%' }] },
    events: [atRest('ask', 'approve'), [{ ms: 10_105 }, ['touch']]],
    race: [['newImage']],
    writes: 4,
    runs: 12,
  },
  'a DaemonSet’s candidate gets no more than its weight on the way out, although it has most of the pods': {
    setup: { kind: 'DaemonSet', routing: 'nginx', replicas: 5, steps: [{ replicas: '50%', traffic: '20%' }] },
    events: [atRest('ask', 'abort'), atRest('ask', 'retry'), atRest('newImage')],
  },
  'the pin stays when ReplicaSets are seen to be orphaned before their Deployment is seen to go': {
    setup: { routing: 'nginx', steps: [{ replicas: 1, traffic: '0%' }] },
    events: [atRest('newImage'), [{ ms: 132 }, ['recreate', true, 1]]],
    runs: 12,
  },
  'a paused step that a scale-down leaves without its pod says that it is paused': {
    setup: { kind: 'CloneSet', routing: 'nginx', steps: [{ replicas: 1, traffic: '100%' }, ...fifth] },
    events: [atRest('setPaused', true), atRest('scale', 1)],
  },
  'a DaemonSet’s superseded pods stay shut out when the Rollout is disabled': {
    setup: { kind: 'DaemonSet', routing: 'nginx', steps: [{ replicas: '20%', traffic: '20%' }] },
    events: [atRest('newImage'), atOnce('setDisabled', true)],
  },
  'a revert that is seen after the disabling that followed it keeps the preview shut out': {
    setup: { routing: 'nginx', steps: [{ replicas: 1, matches: BY_HEADER }], slowestRouter: true },
    events: [atRest('staleCache', 'workload', 1), atOnce('revert'), atOnce('setDisabled', true)],
  },
  'an orphaned preview gets no request when the workload is deleted again, with its pods': {
    setup: { style: 'blueGreen', routing: 'nginx', steps: [{ replicas: 1, matches: BY_HEADER }] },
    events: [atRest('recreate', true, 1), [{ ms: 34 }, ['recreate', false, 20]]],
    runs: 12,
  },
  'a restored weight is gone from a Gateway before the canary Service is used again': {
    setup: { style: 'canary', routing: 'gateway', steps: fifth },
    events: [atRest('restore', 0, true), atOnce('editSteps', [{ replicas: 1, route: 'header' }])],
    runs: 12,
  },
  'a paused step with fewer pods than the last says that it is paused': {
    setup: { style: 'canary', routing: 'nginx', steps: [{ replicas: '75%' }, ...fifth] },
    events: [atRest('ask', 'approve'), [{ writes: 1 }, ['setPaused', true]]],
  },
  'a DaemonSet’s step lowers the weight although new nodes have left stable few pods': {
    setup: {
      kind: 'DaemonSet',
      routing: 'nginx',
      steps: [
        { replicas: '20%', traffic: '20%' },
        { replicas: '50%', matches: BY_HEADER },
      ],
    },
    first: ['newImage', '-never'],
    events: [atRest('scale', 4)],
  },
  'a skip does not give a superseded candidate more than its weight': {
    setup: { routing: 'nginx', replicas: 3, steps: half, limits: { maxSurge: 0, maxUnavailable: 1 } },
    events: [atRest('newImage'), [{ writes: 2 }, ['ask', 'skip']]],
  },
  'an abort removes a CloneSet’s broken pod although a leftover must stay': {
    setup: { kind: 'CloneSet', routing: 'nginx', steps: fifth, version: 'v1-crash' },
    events: [atRest('newImage', '-crash'), atRest('ask', 'abort')],
  },
  'another webhook’s change does not ship an aborted template when the Rollout is disabled': {
    setup: { routing: 'nginx', steps: fifth },
    events: [atRest('ask', 'abort'), atRest('rivalWebhook', 'last'), atRest('setDisabled', true)],
  },
  'a hold that follows a release at once is on the revision that was just released': {
    setup: { routing: 'none', steps: [{ replicas: 1 }] },
    events: [atRest('ask', 'promote-full'), [{ writes: 2 }, ['rivalWebhook', 'last']]],
  },
  'a workload that is made again is bound from its creation': {
    setup: { routing: 'nginx', steps: fifth },
    events: [atRest('recreate', false, 1), atOnce('webhookOutage', 1), atOnce('newImage')],
  },
  'of two candidates that stand in for a broken stable revision, one stays while a third starts': {
    setup: { style: 'blueGreen', routing: 'nginx', steps: fifth, version: 'v1-crash' },
    events: [atRest('newImage'), atRest('goBack')],
  },
  'a restored candidate with patched pods is used again where it stands in for stable': {
    setup: { style: 'canary', routing: 'nginx', steps: fifth, version: 'v1-crash', patchesPods: true },
    events: [atRest('restore', 0, true)],
  },
  'an aborted template stays out when it is restored with a disabled Rollout': {
    setup: { routing: 'nginx', steps: fifth },
    events: [atRest('ask', 'abort'), atRest('setDisabled', true), atOnce('restore', 0, true)],
  },
  'an aborted template stays out when it returns while its Rollout is still being deleted': {
    setup: { routing: 'nginx', replicas: 3, steps: fifth },
    events: [atRest('deadNode', 0, 400), atRest('deleteRollout', false), atRest('undo'), atRest('replace')],
  },
  'a restored revert waits for its Rollout, although stable is broken': {
    setup: { style: 'blueGreen', routing: 'nginx', steps: fifth, version: 'v1-crash' },
    events: [atRest('revert'), atRest('restore', 10, true)],
  },
  'a restored set of patched pods does not stay as a revision to go back to': {
    setup: { style: 'canary', routing: 'nginx', steps: fifth, patchesPods: true },
    events: [atRest('restore', 0, true), atRest('undo', 1)],
  },
  'a skip does not let a CloneSet take its last stable pod before a leftover': {
    setup: { kind: 'CloneSet', routing: 'gateway', replicas: 3, steps: [{ replicas: 2, matches: BY_HEADER }] },
    events: [atRest('newImage'), [{ writes: 1 }, ['ask', 'skip']]],
    runs: 8,
  },
  'a new Rollout does not take a revision that was backed out of for a stable one': {
    setup: { kind: 'DaemonSet', routing: 'nginx', steps: [{ replicas: '20%', traffic: '20%' }] },
    events: [atRest('deleteRollout', false), atRest('bind'), atRest('undo')],
  },
  'a StatefulSet’s revision is stable only once its missing pods would be made from it': {
    setup: {
      kind: 'StatefulSet',
      routing: 'several',
      steps: fifth,
      unbatchable: true,
      advanced: true,
      jitter: 665266287,
    },
    first: ['newImage', '-slow'],
    events: [atRest('meddler'), atRest('ask', 'approve'), [{ writes: 8 }, ['goBack']], atRest('evict', 0)],
  },
  'a workload that is made again knows its Service, although its Rollout goes at once': {
    setup: { routing: 'nginx', steps: fifth, selectsVersion: true },
    events: [[{ writes: 9 }, ['recreate', true, 20]], atOnce('deleteRollout', false)],
  },
  'a promotion that is paused beside a broken stable revision says that requests fail': {
    setup: { style: 'blueGreen', replicas: 4, version: 'v1-crash', steps: [{ replicas: 1, traffic: '0%' }] },
    events: [atRest('ask', 'approve'), [{ writes: 3 }, ['setPaused', true]]],
  },
  'an abort just as the candidate’s template is put back writes the stable one again': {
    setup: { kind: 'DaemonSet', steps: fifth },
    events: [atRest('ask', 'abort'), atRest('ask', 'retry')],
    race: [['ask', 'abort']],
    writes: 6,
    runs: 12,
  },
  'an aborted template is held again when its Rollout is enabled while it lets go': {
    setup: { steps: fifth },
    events: [atRest('ask', 'abort'), atRest('setDisabled', true)],
    race: [['setDisabled', false]],
    afterwards: [atRest('restore', 0, false)],
    writes: 6,
    runs: 6,
  },
  'with no Rollout, a ReplicaSet loses the marks that Kubernetes copied, however late it is seen': {
    setup: { style: 'canary', steps: fifth },
    events: [atRest('deleteRollout', true), atRest('staleCache', 'ReplicaSet', 15), atOnce('newImage')],
    runs: 20,
  },
  'an aborted template that returns while another is being left to Kubernetes stays out': {
    setup: { routing: 'alb', replicas: 4, steps: fifth },
    events: [atRest('deleteRollout', false), [{ writes: 3 }, ['newImage']]],
    race: [['goBack']],
    writes: 4,
    runs: 4,
  },
  'the pin goes when a workload is restored without its Rollout, and deleted at once': {
    setup: { style: 'blueGreen', routing: 'alb', steps: fifth },
    events: [atRest('deleteRollout', false), [{ writes: 2 }, ['restore', 0, true]], atOnce('recreate', true, 1)],
    runs: 20,
  },
  'a step with no pods says that pods of an interrupted promotion already have the new template': {
    setup: {
      kind: 'StatefulSet',
      advanced: true,
      unbatchable: true,
      steps: [{ replicas: '100%' }, { replicas: '100%' }],
    },
    first: ['newImage', '-slow'],
    events: [atRest('ask', 'promote-full'), [{ ms: 30_000 }, ['recreate', true, 1]]],
  },
  'an abort that has not seen the promotion lift the hold still brings stable back': {
    setup: { routing: 'none', limits: 'Recreate', steps: [{ replicas: 1 }] },
    events: [atRest('ask', 'approve'), atOnce('staleCache', 'workload', 4)],
    race: [
      ['outage', 1],
      ['ask', 'abort'],
    ],
    writes: 4,
    runs: 8,
  },
  'a template that comes during the hand-over does not trim a candidate beside a broken stable revision': {
    setup: {
      style: 'canary',
      routing: 'none',
      replicas: 4,
      version: 'v1-crash',
      limits: { maxSurge: 1, maxUnavailable: 2 },
      steps: [{ replicas: '100%' }, { replicas: '75%' }],
    },
    // Of two sets that were made in one second, Kubernetes trims the first by name.
    events: [
      atRest('revert'),
      atRest('recreate', false, 1),
      [{ ms: 200 }, ['newImage']],
      atRest('ask', 'approve'),
      atRest('ask', 'approve'),
    ],
    race: [['newImage']],
    writes: 1,
    runs: 6,
  },
  'a revert that is stuck behind a dead node keeps the pin when its Rollout is deleted': {
    setup: { kind: 'StatefulSet', replicas: 4, progressDeadlineSeconds: 120, steps: [{ replicas: 2, traffic: '0%' }] },
    events: [atRest('deadNode', 1, 400), atOnce('revert'), [{ ms: 10_000 }, ['deleteRollout', false]]],
  },
  'what a later webhook makes of the stable template does not go out when the Rollout is deleted': {
    setup: { steps: fifth },
    events: [atRest('rivalWebhook', 'last'), atOnce('goBack', 'apply'), atOnce('deleteRollout', false)],
  },
  'a manifest that a later webhook turns into the held template is no decision to ship it without a Rollout': {
    setup: { routing: 'nginx', steps: fifth },
    events: [atRest('rivalWebhook', 'last'), atRest('newImage'), atRest('deleteRollout', false), atOnce('replace')],
  },
  'the same holds when the Rollout is removed by force': {
    setup: { routing: 'nginx', steps: fifth },
    events: [atRest('rivalWebhook', 'last'), atRest('newImage'), atRest('deleteRollout', true), atOnce('replace')],
  },
  'a Rollout that is being deleted remembers its abort, although a later webhook changes what was written back': {
    setup: { kind: 'DaemonSet', routing: 'nginx', steps: fifth },
    events: [atRest('rivalWebhook', 'last'), atRest('newImage'), atRest('deleteRollout', false)],
    race: [['replace']],
    writes: 10,
    runs: 10,
  },
  'a stable pod that a step has just given up is not counted on when its set grows again': {
    setup: {
      routing: 'none',
      replicas: 5,
      steps: [{ replicas: 1 }, { replicas: '100%' }, { replicas: 1 }],
      limits: { maxSurge: '25%', maxUnavailable: '25%' },
      podsAreFixed: true,
      gated: true,
      jitter: 773_035_791,
    },
    first: ['newImage', '', 'patch'],
    events: [
      [{ writes: 7 }, ['newImage', '', 'patch']],
      atRest('ask', 'approve'),
      [{ writes: 5 }, ['deleteRollout', true]],
    ],
  },
  'a template that a restore has set aside does not take over the steps of a release of a new id': {
    setup: { kind: 'CloneSet', routing: 'nginx', steps: [{ ...fifth[0], pause: { duration: 20 } }, ...fifth] },
    first: ['newId'],
    events: [atRest('rivalWebhook', 'first'), atRest('restore', 0, true), atRest('apply')],
  },
  'a skip beside a full stable set does not keep the pods of a superseded candidate': {
    setup: { style: 'canary', routing: 'nginx', steps: [{ replicas: 1 }, ...fifth], jitter: 2_076_460_846 },
    first: ['newImage', '', 'patch'],
    events: [atRest('newImage', '', 'patch'), [{ writes: 1 }, ['ask', 'skip']]],
  },
  'stable’s last pod is not replaced for its configuration while routers may still have the pin': {
    setup: {
      routing: 'traefik',
      steps: [{ replicas: 2 }, ...fifth],
      limits: { maxSurge: 0, maxUnavailable: 1 },
      staged: true,
      jitter: 1_354_050_422,
    },
    first: ['newImage', '', 'patch'],
    events: [atRest('editSteps', [{ replicas: 1, route: '20%' }]), atOnce('webhookOutage', 4)],
  },
  'the stable ReplicaSet is not made again for a Deployment whose deletion is seen late': {
    setup: { routing: 'none', limits: 'Recreate', steps: [{ replicas: 1 }] },
    events: [atRest('staleCache', 'workload', 15), atOnce('recreate', false, 1)],
  },
  'a Service that selects an aborted version keeps reaching stable when the workload is made again': {
    setup: { kind: 'CloneSet', replicas: 3, selectsVersion: true, steps: [{ replicas: 3, matches: BY_HEADER }] },
    events: [atRest('ask', 'abort'), atRest('restore', 0, false), atRest('recreate', true, 20)],
  },
  'a new Rollout does not take the remnant of an aborted version for stable': {
    setup: { replicas: 5, routing: 'none', version: 'v1-crash', steps: [{ replicas: 2 }] },
    events: [atRest('deleteRollout', false), atRest('revert'), atRest('bind')],
  },
  'a pod that is deleted for being unready stays if it has just become ready': {
    setup: {
      kind: 'StatefulSet',
      routing: 'gateway',
      replicas: 3,
      steps: [
        { replicas: '75%', matches: BY_HEADER, pause: { duration: 20 } },
        { replicas: 1, traffic: '100%' },
        { replicas: '75%', traffic: '20%' },
      ],
      jitter: 1568059330,
    },
    events: [
      [{ writes: 20 }, ['editRoutes', 'apply']],
      atRest('newImage', '', 'apply'),
      [{ writes: 6 }, ['approveAll']],
      atRest('scale', 5),
      [{ ms: 2474 }, ['newImage']],
    ],
    runs: 1,
  },
  'a DaemonSet that is left to Kubernetes keeps an earlier candidate’s last pod until its route has gone': {
    setup: {
      kind: 'DaemonSet',
      replicas: 5,
      limits: { maxSurge: 0, maxUnavailable: 2 },
      steps: [{ replicas: 3, traffic: '20%' }],
    },
    events: [atRest('deleteRollout', false)],
    race: [['newImage']],
    writes: 8,
    runs: 8,
  },
  'a release that is found without its status keeps the canary Service while a route cannot be read': {
    setup: { routing: 'several', style: 'canary', steps: half },
    events: [atRest('forbid', 'Ingress', 45), [{ ms: 500 }, ['revert']], [{ ms: 15_000 }, ['deleteRollout', true]]],
  },
  'after a restore no pod starts behind a preview Service until the Gateway has read its route': {
    setup: {
      routing: 'several',
      replicas: 3,
      limits: { maxSurge: '25%', maxUnavailable: '25%' },
      steps: [
        { replicas: '75%', traffic: '0%' },
        { replicas: 2, traffic: '50%' },
      ],
      jitter: 1833085114,
    },
    events: [
      [{ writes: 31 }, ['apply']],
      atRest('ask', 'approve'),
      atRest('evict', 4),
      [{ writes: 5 }, ['restore', 0, true]],
      [{ writes: 9 }, ['restore', 0, false]],
    ],
    runs: 1,
  },
  'a Rollout that was stored with a fault is restored, and lifts the pin that the backup has': {
    setup: { routing: 'nginx', style: 'canary', steps: half },
    events: [
      atRest('storeInvalidSteps', [{ replicas: '1' }]),
      atRest('outage', 15),
      atOnce('recreate', false, 1),
      atOnce('restore', 10, true),
    ],
  },
  'a Rollout that finds a failing update takes the revision that still serves for stable': {
    setup: {
      replicas: 3,
      limits: { maxSurge: 1, maxUnavailable: 2 },
      steps: [...fifth, { replicas: 2, traffic: '50%' }],
    },
    events: [atRest('deleteRollout'), atRest('newImage', '-crash'), atRest('bind')],
  },
  'a route that no release explains goes a grace period before the pods that it leads to': {
    setup: { style: 'blueGreen', routing: 'traefik', steps: [{ replicas: 2, traffic: '100%' }] },
    events: [
      atRest('deleteRollout', true),
      atOnce('recreate', true, 1),
      atRest('revert', 'replace'),
      [{ ms: 30_000 }, ['bind']],
    ],
  },
  'a restore that brings the route after the workload leaves the turn with pong': {
    setup: {
      style: 'blueGreen',
      routing: 'pingPong',
      replicas: 1,
      slowestRouter: true,
      steps: [{ replicas: 1, traffic: '0%' }],
    },
    events: [atRest('ask', 'approve'), atRest('newImage'), atRest('restore', 10, true)],
    runs: 12,
  },
  'a workload that is made again makes no second canary Ingress beside the one that it still sees': {
    setup: { style: 'blueGreen', routing: 'nginx', steps: [{ replicas: 2, traffic: '100%' }] },
    events: [atRest('staleCache', 'Ingress', 45), atOnce('recreate', true, 20), [{ ms: 4000 }, ['setDisabled', true]]],
  },
  'a copy stays for a pod whose ReplicaSet no watch has shown yet': {
    setup: { routing: 'nginx', windowed: true, staged: true, steps: [{ replicas: 1, traffic: '20%' }] },
    events: [atRest('staleCache', 'ReplicaSet', 45), atRest('setDisabled', true)],
  },
  'contents that come back after another edit take the steps, although they were the first to be staged': {
    setup: { routing: 'nginx', windowed: true, staged: true, steps: fifth },
    first: ['upgrade', 'settings first', 50, 'patch'],
    events: [atRest('goBack', 'patch'), atRest('settingsBack')],
  },
  'a candidate’s pod that lacks its configuration goes before its successor comes': {
    setup: {
      routing: 'nginx',
      replicas: 4,
      limits: { maxSurge: '25%', maxUnavailable: '25%' },
      staged: true,
      steps: [{ replicas: '75%' }, ...fifth],
      jitter: 799541070,
    },
    first: ['upgrade', 'image first', 50, 'patch'],
    events: [atRest('upgrade', 'settings first', 50, 'patch'), [{ writes: 17 }, ['webhookOutage', 1]]],
  },
  'a new rollout-id takes the steps, although its template was the first to be staged': {
    setup: { staged: true, steps: fifth },
    first: ['newImageWithRollout', '', 20],
    events: [atRest('approveAll'), atRest('newId')],
  },
  'copies that were orphaned do not get the deleted workload as their owner again': {
    setup: {
      style: 'canary',
      routing: 'traefik',
      replicas: 5,
      steps: [{ replicas: 1, traffic: '20%' }],
      limits: { maxSurge: '100%', maxUnavailable: 0 },
      staged: true,
      jitter: 166888889,
    },
    first: ['upgrade', 'settings first', 6000, 'patch'],
    events: [
      ['rest', ['newSettings']],
      ['rest', ['ask', 'approve']],
      [{ writes: 16 }, ['ask', 'abort']],
      [{ writes: 6 }, ['recreate', true, 1]],
    ],
  },
  'an edit that is staged just as the Rollout is deleted does not go out': {
    setup: {
      style: 'blueGreen',
      routing: 'nginx',
      replicas: 2,
      steps: [{ replicas: 1, traffic: '20%' }],
      limits: { maxSurge: 1, maxUnavailable: 0 },
      staged: true,
      shared: true,
      jitter: 132956745,
    },
    first: ['upgrade', 'image first', 6000, 'patch'],
    events: [[{ writes: 10 }, ['deleteRollout', false]]],
  },
  'a stable template that another webhook turns into the aborted one is not staged again and again': {
    setup: {
      kind: 'DaemonSet',
      style: 'partition',
      routing: 'nginx',
      replicas: 1,
      steps: [
        { replicas: '20%', traffic: '0%' },
        { replicas: '50%', traffic: '0.5%' },
      ],
      limits: { maxSurge: 0, maxUnavailable: 1 },
      parallel: true,
      checked: true,
      staged: true,
      governed: true,
      jitter: 1964364939,
      advanced: true,
    },
    events: [
      [{ ms: 105607 }, ['bind']],
      [{ writes: 6 }, ['tryToMoveOn', 'resume']],
      [{ writes: 6 }, ['rivalWebhook', 'last']],
    ],
  },
  'a pod that may not be set aside is named, and not tried again without a pause': {
    setup: {
      style: 'partition',
      routing: 'traefik',
      replicas: 2,
      steps: [
        { replicas: '100%', traffic: '0%', pause: { duration: 0 } },
        { replicas: '50%', pause: { duration: 20 } },
        { replicas: '20%', traffic: '0%' },
      ],
      limits: { maxSurge: '100%', maxUnavailable: 0 },
      podsAreFixed: true,
      staged: true,
      jitter: 1333272242,
    },
    first: ['newImage', '-bad', 'patch'],
    events: [
      [{ writes: 28 }, ['webhookOutage', 45]],
      [{ writes: 0 }, ['evict', 0]],
    ],
  },
  'the pin stays when a Rollout is deleted just after its workload has come back': {
    setup: {
      style: 'blueGreen',
      routing: 'several',
      replicas: 3,
      steps: [
        { replicas: '50%', matches: [{ headers: [{ name: 'x-user', type: 'Exact', value: 'beta' }] }] },
        { replicas: '100%', traffic: '0%', pause: { duration: 0 } },
        { replicas: '100%', traffic: '100%', pause: { duration: 20 } },
      ],
      limits: { maxSurge: 1, maxUnavailable: 0 },
      checked: true,
      governed: true,
      jitter: 421724575,
    },
    first: ['newImage', '', 'replace'],
    events: [
      ['rest', ['ask', 'retry']],
      [{ writes: 5 }, ['recreate', true, 1]],
      [{ writes: 0 }, ['deleteRollout', false]],
    ],
  },
  'the pin stays on a stable set that is down and has just been orphaned': {
    setup: {
      style: 'partition',
      routing: 'several',
      replicas: 1,
      steps: [
        { replicas: '50%', traffic: '0%', pause: { duration: 0 } },
        { replicas: 2, matches: [{ headers: [{ name: 'x-user', type: 'Exact', value: 'beta' }] }] },
        { replicas: 1, traffic: '100%', pause: { duration: 0 } },
      ],
      limits: { maxSurge: '25%', maxUnavailable: '25%' },
      staged: true,
      jitter: 1813312439,
    },
    first: ['newId'],
    events: [
      ['rest', ['newImage', '', 'patch']],
      ['rest', ['unready', 2, 15]],
      ['rest', ['deadNode', 1, 400]],
      [{ ms: 70279 }, ['recreate', true, 1]],
    ],
  },
  'a second Deployment that has no set yet gets only the pods of a step that was just lowered': {
    setup: {
      style: 'canary',
      routing: 'alb',
      replicas: 3,
      steps: [
        { replicas: '50%', traffic: '100%', pause: { duration: 0 } },
        { replicas: 2, traffic: '0%' },
      ],
      limits: { maxSurge: 1, maxUnavailable: 2 },
      preStopSeconds: 8,
      staged: true,
      jitter: 1843748192,
    },
    first: ['newImage', '-slow', 'patch'],
    events: [
      [
        { writes: 8 },
        [
          'editSteps',
          [
            { replicas: 1, route: 'none' },
            { replicas: 1, route: 'none' },
            { replicas: '50%', route: '0%' },
          ],
        ],
      ],
    ],
  },
  'a step that gives the candidate every request pins no Service to a stable that has no pod': {
    setup: {
      kind: 'CloneSet',
      style: 'partition',
      routing: 'alb',
      replicas: 1,
      steps: [{ replicas: 1, traffic: '100%' }],
      limits: { maxSurge: 1, maxUnavailable: 2 },
      jitter: 1204319003,
    },
    events: [
      [{ writes: 45 }, ['conflicts', 3]],
      [{ writes: 1 }, ['albRefuses', 100]],
      ['rest', ['evict', 5]],
      [{ writes: 1 }, ['scale', 4]],
    ],
  },
  'no copy is left when the Rollout goes as the first one is made': {
    setup: {
      style: 'canary',
      routing: 'traefik',
      replicas: 2,
      steps: [{ replicas: '20%', traffic: '0%' }, { replicas: 2 }],
      limits: { maxSurge: 1, maxUnavailable: 0 },
      staged: true,
      jitter: 1920117705,
    },
    first: ['newImage', '', 'apply'],
    events: [
      [{ writes: 45 }, ['recreate', false, 20]],
      [{ writes: 0 }, ['outage', 15]],
      [{ writes: 3 }, ['deleteRollout', false]],
    ],
  },
  'an edit of the steps moves a paused release to no later one': {
    setup: {
      style: 'blueGreen',
      routing: 'gateway',
      replicas: 2,
      steps: [
        { replicas: '100%', traffic: '100%' },
        { replicas: '20%', traffic: '20%', pause: { duration: 0 } },
        { replicas: '75%', matches: [{ headers: [{ name: 'x-user', type: 'Exact', value: 'beta' }] }] },
      ],
      limits: { maxSurge: 1, maxUnavailable: 0 },
      jitter: 2022199931,
    },
    first: ['newSettings'],
    events: [
      ['rest', ['setPaused', true]],
      [
        { writes: 38 },
        [
          'editSteps',
          [
            { replicas: 1, route: '0.5%' },
            { replicas: '50%', route: '0.5%' },
          ],
        ],
      ],
    ],
  },
  'a StatefulSet that was held with no record has its current revision for stable': {
    setup: {
      kind: 'StatefulSet',
      style: 'partition',
      routing: 'traefik',
      replicas: 1,
      steps: [
        { replicas: 2 },
        { replicas: '100%', traffic: '100%' },
        { replicas: '100%', traffic: '100%', pause: { duration: 20 } },
      ],
      limits: { maxSurge: '25%', maxUnavailable: '25%' },
      jitter: 1657164459,
    },
    first: ['newImageWithRollout', '', 20],
    events: [
      [{ writes: 0 }, ['rivalWebhook', 'last']],
      [{ writes: 3 }, ['undo', 1]],
    ],
  },
  'the route goes before a StatefulSet that is scaled down takes the last of the candidate': {
    setup: {
      kind: 'StatefulSet',
      style: 'partition',
      routing: 'traefik',
      replicas: 5,
      steps: [
        { replicas: '50%', traffic: '0%' },
        { replicas: '75%', traffic: '20%' },
        { replicas: 1, traffic: '0.5%', pause: { duration: 20 } },
      ],
      limits: { maxSurge: '100%', maxUnavailable: 0 },
      revisionHistoryLimit: 1,
      preStopSeconds: 8,
      jitter: 389600464,
    },
    first: ['newImage', '-slow', 'patch'],
    events: [
      ['rest', ['approveAll']],
      [{ writes: 3 }, ['scale', 2]],
    ],
  },
  'a disabled Rollout lets go only once the pods that it has given up are going': {
    setup: {
      style: 'partition',
      routing: 'traefik',
      replicas: 2,
      steps: [{ replicas: 1 }, { replicas: 1 }],
      limits: { maxSurge: 0, maxUnavailable: 1 },
      minReadySeconds: 3,
      gated: true,
      shared: true,
      jitter: 2094906990,
    },
    events: [
      [{ writes: 24 }, ['ask', 'approve']],
      [{ writes: 8 }, ['newSettings']],
      [{ writes: 3 }, ['setDisabled', true]],
    ],
  },
  'a deleted Rollout gives a preview’s pod no request, although a dead node keeps stable short': {
    setup: {
      kind: 'DaemonSet',
      style: 'partition',
      routing: 'nginx',
      replicas: 3,
      steps: [{ replicas: '20%', matches: [{ headers: [{ name: 'x-user', type: 'Exact', value: 'beta' }] }] }],
      limits: { maxSurge: 1, maxUnavailable: 0 },
      progressDeadlineSeconds: 120,
      preStopSeconds: 8,
      jitter: 1301590881,
    },
    first: ['newImage', '', 'replace'],
    events: [
      ['rest', ['deadNode', 4, 400]],
      [{ writes: 1 }, ['deleteRollout', false]],
    ],
  },
};

export function historiesOf(regression) {
  const { setup, first = ['newImage'], events, race, afterwards = [], writes = 36, runs = race ? 36 : 3 } = regression;
  const history = (jitter, ...more) => ({
    setup: { replicas: 2, limits: careful, ...setup, jitter: (setup.jitter ?? 0) + jitter },
    first,
    events: [...events, ...more, ...afterwards],
    ending: 'approve',
  });
  return Array.from({ length: runs }, (_, i) =>
    race
      ? history(i, [{ writes: (i % writes) + 1 }, race[0]], ...race.slice(1).map((action) => atOnce(...action)))
      : history(i),
  );
}
