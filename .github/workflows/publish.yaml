name: publish

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yaml

  publish:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      REGISTRY_USER: ${{ vars.REGISTRY_USER }}
      TARGET: ${{ vars.REGISTRY }}/${{ vars.REGISTRY_PATH }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
          registry-url: ${{ vars.NPM_REGISTRY }}
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Check that the tag, the package and the chart have one version
        run: |
          version="${GITHUB_REF_NAME#v}"
          test "$(jq -r .version package.json)" = "$version"
          test "$(yq .version charts/sluice/Chart.yaml)" = "$version"
          test "$(yq .appVersion charts/sluice/Chart.yaml)" = "$version"
          echo "VERSION=$version" >> "$GITHUB_ENV"
      - name: Log in
        env:
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          printf %s "$PASSWORD" | docker login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin
          printf %s "$PASSWORD" | helm registry login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin
      - name: Publish the image
        run: docker buildx build --platform linux/amd64,linux/arm64 --tag "$TARGET/sluice:$VERSION" --push .
      - name: Publish the chart, which names that image
        run: |
          yq -i '.image.repository = strenv(TARGET) + "/sluice"' charts/sluice/values.yaml
          helm package charts/sluice --destination "$RUNNER_TEMP"
          helm push "$RUNNER_TEMP/sluice-$VERSION.tgz" "oci://$TARGET/charts"
      - name: Publish the package
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          npm ci
          npm publish
