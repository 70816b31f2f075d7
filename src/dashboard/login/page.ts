/** The page on which people sign in. It has no script, and says nothing of the cluster. */

export interface LoginPage {
  place: string;
  /** The host of the OIDC provider, if there is one. */
  provider: string | undefined;
  acceptsTokens: boolean;
  note?: string;
  problem?: string;
}

export function renderLogin({ place, provider, acceptsTokens, note, problem }: LoginPage): string {
  const next = escaped(`?next=${encodeURIComponent(place)}`);
  const parts = [
    note && `<p class="note" role="status">${escaped(note)}</p>`,
    problem && `<p class="problem" role="alert">${escaped(problem)}</p>`,
    provider && `<a class="button first" href="/login/oidc${next}">Sign in with ${escaped(provider)}</a>`,
    acceptsTokens &&
      `<form method="post" action="/login${next}">
        <label for="token">${provider ? 'Or paste' : 'Paste'} a Kubernetes token</label>
        <input id="token" name="token" type="password" autocomplete="off" required aria-describedby="hint" />
        <p id="hint">For a service account, <code>kubectl create token NAME -n NAMESPACE</code> prints one.</p>
        <button class="button${provider ? '' : ' first'}">Sign in with the token</button>
      </form>`,
  ];
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8" />
    <meta name="viewport" content="width=device-width, initial-scale=1" />
    <title>Sign in to Sluice</title>
    <link rel="icon" href="/icon.svg" />
    <link rel="stylesheet" href="/login.css" />
  </head>
  <body>
    <main>
      <h1><img src="/icon.svg" alt="" />Sign in to Sluice</h1>
      <p>You see and do what your own rights in the cluster allow.</p>
      ${parts.filter(Boolean).join('\n      ')}
    </main>
  </body>
</html>
`;
}

function escaped(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
