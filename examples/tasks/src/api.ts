import type { Task, TaskFields } from "../server/store.js";

export type { Task };

export function listTasks(): Promise<Task[]> {
  return request("GET", "/api/tasks");
}

export function addTask(title: string): Promise<Task> {
  return request("POST", "/api/tasks", { title });
}

export function updateTask(id: number, changes: Partial<TaskFields>): Promise<Task> {
  return request("PATCH", `/api/tasks/${id}`, changes);
}

export function deleteTask(id: number): Promise<void> {
  return request("DELETE", `/api/tasks/${id}`);
}

/** Rejects with a message that can be shown as it is. */
async function request<T>(method: string, path: string, body?: object): Promise<T> {
  const init = { method, headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, init).catch(() => {
    throw new Error("The server cannot be reached. Try again.");
  });
  const data = await response.json().catch(() => undefined);
  if (!response.ok) throw new Error(data?.error ?? "Something went wrong.");
  return data;
}
