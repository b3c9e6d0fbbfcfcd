/**
 * @typedef {object} Task
 * @property {number} id
 * @property {string} title
 * @property {boolean} done
 */

/** @typedef {Omit<Task, "id">} TaskFields */

/** Keeps tasks in memory, oldest first. */
export class TaskStore {
  /** @type {Map<number, Task>} */
  #tasks = new Map();
  #nextId = 1;

  /** @param {TaskFields[]} [seed] */
  constructor(seed = []) {
    for (const fields of seed) this.add(fields);
  }

  /** @returns {Task[]} */
  list() {
    return [...this.#tasks.values()];
  }

  /**
   * @param {TaskFields} fields
   * @returns {Task}
   */
  add(fields) {
    const task = { id: this.#nextId++, ...fields };
    this.#tasks.set(task.id, task);
    return task;
  }

  /**
   * @param {number} id
   * @param {Partial<TaskFields>} changes
   * @returns {Task | undefined} Undefined when there is no such task.
   */
  update(id, changes) {
    const task = this.#tasks.get(id);
    return task && Object.assign(task, changes);
  }

  /**
   * @param {number} id
   * @returns {boolean} Whether there was such a task.
   */
  remove(id) {
    return this.#tasks.delete(id);
  }
}
