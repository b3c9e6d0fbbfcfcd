import vm from "node:vm";
import { TestEnvironment } from "jest-environment-node";

/**
 * Jest's own environment, with an ordinary global object. Jest puts a proxy behind its own, so that each use of `Math`,
 * `Object` or `Promise` leaves the compiled code. The proxy serves only to warn of globals that outlive their test file.
 */
export default class PlainGlobals extends TestEnvironment {
  constructor(config, context) {
    const { createContext } = vm;
    vm.createContext = () => createContext(vm.constants.DONT_CONTEXTIFY);
    try {
      super(config, context);
    } finally {
      vm.createContext = createContext;
    }
  }
}
