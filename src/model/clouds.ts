import type Anthropic from "@anthropic-ai/sdk";
import type { ClientOptions } from "@anthropic-ai/sdk";
import type { AnthropicVertex } from "@anthropic-ai/vertex-sdk";
import type { Cloud } from "./model-settings.ts";

export interface Sdk {
  messages: Pick<Anthropic["messages"], "stream">;
}

type Options = Pick<ClientOptions, "maxRetries" | "logLevel"> & {
  defaultHeaders: Record<string, string | null | undefined>;
};
type GoogleAuthClient = NonNullable<ConstructorParameters<typeof AnthropicVertex>[0]>["authClient"];

/** The Vertex SDK has no switch to skip signing in, and asks this client for nothing but headers. */
const NO_GOOGLE_SIGN_IN = { getRequestHeaders: async () => new Headers() } as GoogleAuthClient;

/** Loads only that cloud's SDK. Without a key, AWS's and Google's libraries look for credentials in their usual places. */
export async function openCloudSdk(cloud: Cloud, options: Options): Promise<Sdk> {
  const { baseUrl: baseURL, apiKey, token, skipAuth } = cloud;
  const withHeaders = (headers: Options["defaultHeaders"]): Options => ({
    ...options,
    defaultHeaders: { ...headers, ...options.defaultHeaders },
  });
  const bearer = withHeaders({ Authorization: token && `Bearer ${token}` });
  switch (cloud.name) {
    case "bedrock": {
      const { AnthropicBedrock } = await import("@anthropic-ai/bedrock-sdk");
      return new AnthropicBedrock({ ...bearer, baseURL, awsRegion: cloud.region, apiKey: apiKey ?? null, skipAuth });
    }
    case "vertex": {
      const { AnthropicVertex } = await import("@anthropic-ai/vertex-sdk");
      const authClient = skipAuth ? NO_GOOGLE_SIGN_IN : undefined;
      return new AnthropicVertex({ ...bearer, baseURL, region: cloud.region, projectId: cloud.project, authClient });
    }
    case "foundry": {
      const { AnthropicFoundry } = await import("@anthropic-ai/foundry-sdk");
      // This SDK refuses to start without a key, so without one it gets a placeholder that is never sent.
      const signIn = apiKey && !token ? options : withHeaders({ ...bearer.defaultHeaders, "x-api-key": null });
      return new AnthropicFoundry({ ...signIn, baseURL, resource: null, apiKey: apiKey ?? "none" });
    }
  }
}
