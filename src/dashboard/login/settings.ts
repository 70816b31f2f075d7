export interface OidcSettings {
  issuer: URL;
  clientId: string;
  /** Left out for a public client. */
  clientSecretFile?: string;
  caFile?: string;
  /** Besides `openid`. */
  scopes: string[];
}

/** The flags of `sluice serve-dashboard`. */
export interface Settings {
  /** Where people open it. Without this it works only on their own machine, as through a port-forward. */
  url?: URL;
  /** Every address when left out. */
  bindAddress?: string;
  port: number;
  apiServer: URL;
  apiServerCaFile?: string;
  /** Replicas that have the same key honour each other's sessions. */
  keyFile: string;
  sessionSeconds: number;
  oidc?: OidcSettings;
  acceptsTokens: boolean;
}
