export default { isPrimary: true, isMaster: true, isWorker: false, workers: {} };
