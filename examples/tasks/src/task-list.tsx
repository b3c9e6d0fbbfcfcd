import type { ReactElement } from "react";
import type { Task } from "./api.ts";

interface Props {
  tasks: Task[];
  onToggle(task: Task): void;
  onDelete(task: Task): void;
}

export function TaskList({ tasks, onToggle, onDelete }: Props): ReactElement {
  if (tasks.length === 0) return <p className="notice">Nothing to do. Add a task above.</p>;
  return (
    <ul className="tasks" aria-label="Tasks">
      {tasks.map((task) => (
        <li key={task.id} className={task.done ? "task done" : "task"}>
          <label>
            <input type="checkbox" checked={task.done} onChange={() => onToggle(task)} />
            <span className="task-title">{task.title}</span>
          </label>
          <button
            type="button"
            className="icon-button"
            aria-label={`Delete ${task.title}`}
            onClick={() => onDelete(task)}
          >
            <svg viewBox="0 0 20 20" aria-hidden="true">
              <path d="M4 6h12M8 6V4h4v2M6 6l.6 10h6.8L14 6" />
            </svg>
          </button>
        </li>
      ))}
    </ul>
  );
}
