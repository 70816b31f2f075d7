import { generateKeyPair, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { BACKDATE_MS, type Credentials } from './certificates-plan.ts';

/** A new CA and a serving certificate signed by it. The CA's key is thrown away, so it can never sign another. */
export async function issueCredentials(dnsName: string, nowMs: number, lifetimeSeconds: number): Promise<Credentials> {
  // Most replicas never issue one, and need not keep this in memory.
  const { default: forge } = await import('node-forge');
  const [caKeys, servingKeys] = await Promise.all([generateKeys(), generateKeys()]);
  const caName = `sluice-ca-${randomBytes(4).toString('hex')}`;

  const sign = (commonName: string, publicKey: string, extensions: object[]): string => {
    const certificate = forge.pki.createCertificate();
    certificate.publicKey = forge.pki.publicKeyFromPem(publicKey);
    // Go refuses a serial whose first bit is set, and Node one that starts with zeros.
    certificate.serialNumber = `40${randomBytes(15).toString('hex')}`;
    certificate.validity.notBefore = new Date(nowMs - BACKDATE_MS);
    certificate.validity.notAfter = new Date(nowMs + lifetimeSeconds * 1000);
    certificate.setSubject([{ name: 'commonName', value: commonName }]);
    certificate.setIssuer([{ name: 'commonName', value: caName }]);
    certificate.setExtensions(extensions);
    certificate.sign(forge.pki.privateKeyFromPem(caKeys.privateKey), forge.md.sha256.create());
    return forge.pki.certificateToPem(certificate).replaceAll('\r', '');
  };

  return {
    ca: sign(caName, caKeys.publicKey, [
      { name: 'basicConstraints', cA: true, critical: true },
      { name: 'keyUsage', keyCertSign: true, critical: true },
    ]),
    cert: sign('sluice-webhook', servingKeys.publicKey, [
      { name: 'keyUsage', digitalSignature: true, keyEncipherment: true, critical: true },
      { name: 'extKeyUsage', serverAuth: true },
      { name: 'subjectAltName', altNames: [{ type: 2, value: dnsName }] },
    ]),
    key: servingKeys.privateKey,
  };
}

/** forge's own key generation blocks the event loop, and with it admission. */
function generateKeys(): Promise<{ publicKey: string; privateKey: string }> {
  return promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
  });
}
