import { type ReactElement, useEffect, useState } from "react";
import { addTask, deleteTask, listTasks, type Task, updateTask } from "./api.ts";
import { NewTaskForm } from "./new-task-form.tsx";
import { TaskList } from "./task-list.tsx";

export function App(): ReactElement {
  const [tasks, setTasks] = useState<Task[]>();
  const [error, setError] = useState("");

  useEffect(() => {
    listTasks().then(setTasks, (cause: Error) => setError(cause.message));
  }, []);

  /** Sends a change, then shows the list as the server has it. Resolves to whether it worked. */
  async function save(change: Promise<unknown>): Promise<boolean> {
    try {
      await change;
      setTasks(await listTasks());
      setError("");
      return true;
    } catch (cause) {
      setError((cause as Error).message);
      return false;
    }
  }

  return (
    <main className="page">
      <header className="masthead">
        <img src="/icon.svg" alt="" width="40" height="40" />
        <h1>Tasks</h1>
        {tasks && tasks.length > 0 && <Progress tasks={tasks} />}
      </header>
      <NewTaskForm onAdd={(title) => save(addTask(title))} />
      {error && (
        <p className="error" role="alert">
          {error}
        </p>
      )}
      {!tasks && !error && <p className="notice">Loading…</p>}
      {tasks && (
        <TaskList
          tasks={tasks}
          onToggle={(task) => save(updateTask(task.id, { done: !task.done }))}
          onDelete={(task) => save(deleteTask(task.id))}
        />
      )}
    </main>
  );
}

function Progress({ tasks }: { tasks: Task[] }): ReactElement {
  const done = tasks.filter((task) => task.done).length;
  return (
    <div className="progress">
      <span role="status">
        {done} of {tasks.length} done
      </span>
      <progress value={done} max={tasks.length} aria-label="Tasks done" />
    </div>
  );
}
