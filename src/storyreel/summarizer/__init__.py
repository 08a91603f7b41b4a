"""DeepQAMVS: a summary drawn from many videos."""
