/**
 * Decides what to do about the webhook's certificate. A rotation goes: a new certificate in the Secret, its CA
 * published beside the old one, a wait for the API servers to load that, the switch, a wait for the other replicas
 * to switch too, and the old CA withdrawn. Every replica runs this by itself, leader or not.
 */
import { createPrivateKey, X509Certificate } from 'node:crypto';

/** Allows for an API server whose clock is behind. */
export const BACKDATE_MS = 5 * 60_000;
const RENEW_AT_SHARE_OF_LIFETIME = 2 / 3;
const SETTLES_BEFORE_WITHDRAWAL = 3;

/** In PEM. `ca` is empty where an external Secret has none; the bundles are then someone else's job. */
export interface Credentials {
  ca: string;
  cert: string;
  key: string;
}

export interface CertificateState {
  dnsName: string;
  external: boolean;
  /** How long an API server may take to load a changed bundle. */
  settleMs: number;
  stored: Credentials;
  /** Every caBundle that points at this installation. */
  bundles: string[];
  served?: { credentials: Credentials; sinceMs: number };
  /** Since when every bundle has had the stored CA. */
  trustedSinceMs?: number;
}

export type CertificateAction =
  | { type: 'issue' }
  | { type: 'refuse'; problem: string }
  | { type: 'publish'; bundle: string }
  | { type: 'serve' }
  | { type: 'wait'; untilMs?: number };

export function planCertificates(state: CertificateState, nowMs: number): CertificateAction {
  const { stored, served, bundles, external, settleMs } = state;
  const problem = problemWith(state, nowMs);
  if (!external && (problem || nowMs >= renewalMs(stored))) return { type: 'issue' };

  const published = certificatesIn(bundles.join('\n'));
  const needed = certificatesIn(`${problem ? '' : stored.ca}\n${served?.credentials.ca ?? ''}`);
  if (!allTrust(bundles, needed.join(''))) {
    // Only adding means that replicas which serve different certificates cannot undo each other's writes.
    return { type: 'publish', bundle: [...new Set([...needed, ...published])].join('') };
  }
  if (problem) return { type: 'refuse', problem };

  if (served?.credentials.cert !== stored.cert || served.credentials.ca !== stored.ca) return planSwitch(state, nowMs);

  const renewAtMs = external ? undefined : renewalMs(stored);
  if (needed.length === 0 || published.length <= needed.length) return { type: 'wait', untilMs: renewAtMs };
  const withdrawAtMs = served.sinceMs + SETTLES_BEFORE_WITHDRAWAL * settleMs;
  if (nowMs >= withdrawAtMs) return { type: 'publish', bundle: needed.join('') };
  return { type: 'wait', untilMs: Math.min(withdrawAtMs, renewAtMs ?? Infinity) };
}

/** A certificate that still works is served until the API server has had time to trust the next. */
function planSwitch(
  { served, dnsName, external, trustedSinceMs, settleMs }: CertificateState,
  nowMs: number,
): CertificateAction {
  if (!served || problemWith({ stored: served.credentials, dnsName, external }, nowMs)) return { type: 'serve' };
  const switchAtMs = (trustedSinceMs ?? nowMs) + settleMs;
  return nowMs >= switchAtMs ? { type: 'serve' } : { type: 'wait', untilMs: switchAtMs };
}

export function allTrust(bundles: string[], ca: string): boolean {
  const needed = certificatesIn(ca);
  return bundles.map(certificatesIn).every((trusted) => needed.every((each) => trusted.includes(each)));
}

function problemWith(
  { stored, dnsName, external }: Pick<CertificateState, 'stored' | 'dnsName' | 'external'>,
  nowMs: number,
): string | undefined {
  try {
    const certificate = new X509Certificate(stored.cert);
    if (!certificate.checkPrivateKey(createPrivateKey(stored.key))) return 'tls.key does not belong to tls.crt';
    if (!certificate.checkHost(dnsName, { subject: 'never' })) return `tls.crt lacks the DNS name ${dnsName}`;
    if (nowMs >= Date.parse(certificate.validTo)) return `tls.crt expired on ${certificate.validTo}`;
    // An external certificate may come from an intermediate CA, so only Sluice's own can be checked this way.
    if (!external && !certificate.verify(new X509Certificate(stored.ca).publicKey))
      return 'ca.crt did not sign tls.crt';
    return undefined;
  } catch {
    return 'tls.crt or tls.key is missing, or is not PEM';
  }
}

/** Read from the certificate and not from a flag, so that replicas with different flags agree. */
function renewalMs({ cert }: Credentials): number {
  const { validFrom, validTo } = new X509Certificate(cert);
  const issuedAtMs = Date.parse(validFrom) + BACKDATE_MS;
  return issuedAtMs + (Date.parse(validTo) - issuedAtMs) * RENEW_AT_SHARE_OF_LIFETIME;
}

/** The distinct certificates of a bundle, each in one spelling. Anything else in it is left out. */
function certificatesIn(bundle: string): string[] {
  const blocks = bundle.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  const certificates = blocks.flatMap((block) => {
    try {
      return new X509Certificate(block).toString();
    } catch {
      return [];
    }
  });
  return [...new Set(certificates)];
}
