Resources:
  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      # Dashboard names are global, hence the region.
      DashboardName: !Sub reroll-${Stage}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Restarts", "region": "${AWS::Region}", "stat": "Sum", "period": 300,
            "metrics": [
              ["Reroll", "Restarts", "Stage", "${Stage}"],
              ["Reroll", "RolledOut", "Stage", "${Stage}"],
              ["Reroll", "RolloutFailed", "Stage", "${Stage}"],
              ["Reroll", "StampReverted", "Stage", "${Stage}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Passes and sweeps", "region": "${AWS::Region}", "stat": "Sum", "period": 300,
            "metrics": [
              ["Reroll", "Passes", "Stage", "${Stage}"],
              ["Reroll", "PassFailures", "Stage", "${Stage}"],
              ["Reroll", "Sweeps", "Stage", "${Stage}"],
              ["Reroll", "SweepFailures", "Stage", "${Stage}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Audit and watch events", "region": "${AWS::Region}", "stat": "Sum", "period": 300,
            "metrics": [
              ["Reroll", "EventsReceived", "Stage", "${Stage}"],
              ["Reroll", "EventsSkipped", "Stage", "${Stage}"],
              ["Reroll", "RequestsRefused", "Stage", "${Stage}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Trouble", "region": "${AWS::Region}", "stat": "Sum", "period": 300,
            "metrics": [
              ["Reroll", "SilentFeeds", "Stage", "${Stage}"],
              ["Reroll", "WatchFailures", "Stage", "${Stage}"],
              ["Reroll", "Warnings", "Stage", "${Stage}"],
              ["Reroll", "NotifyFailures", "Stage", "${Stage}"],
              ["Reroll", "DeadLettered", "Stage", "${Stage}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Feed lag by cluster (s)", "region": "${AWS::Region}", "stat": "Maximum", "period": 300,
            "metrics": [
              [{"expression": "SEARCH('{Reroll,Cluster,Stage} MetricName=\"FeedLag\" Stage=\"${Stage}\"', 'Maximum', 600)", "id": "lag"}]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Sweeps by cluster", "region": "${AWS::Region}", "stat": "Sum", "period": 300,
            "metrics": [
              [{"expression": "SEARCH('{Reroll,Cluster,Stage} MetricName=\"Sweeps\" Stage=\"${Stage}\"', 'Sum', 3600)", "id": "sweeps"}]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Queues", "region": "${AWS::Region}", "stat": "Maximum", "period": 300,
            "metrics": [
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${Queue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Queue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}"]]}},
          {"type": "metric", "width": 12, "height": 6, "properties": {
            "title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "period": 300,
            "metrics": [
              ["AWS/Lambda", "Errors", "FunctionName", "reroll-${Stage}-ingest"],
              ["AWS/Lambda", "Throttles", "FunctionName", "reroll-${Stage}-ingest"],
              ["AWS/Lambda", "Errors", "FunctionName", "reroll-${Stage}-reconcile"],
              ["AWS/Lambda", "Throttles", "FunctionName", "reroll-${Stage}-reconcile"],
              ["AWS/Lambda", "Errors", "FunctionName", "reroll-${Stage}-watch"],
              ["AWS/Lambda", "Throttles", "FunctionName", "reroll-${Stage}-watch"]]}},
          {"type": "metric", "width": 24, "height": 4, "properties": {
            "title": "Workloads that need action, in the worst cluster", "region": "${AWS::Region}", "stat": "Maximum", "period": 900,
            "metrics": [
              ["Reroll", "DegradedWorkloads", "Stage", "${Stage}"]]}},
          {"type": "log", "width": 24, "height": 8, "properties": {
            "title": "Warnings and errors by cluster", "region": "${AWS::Region}", "view": "table",
            "query": "SOURCE '/aws/lambda/reroll-${Stage}-reconcile' | SOURCE '/aws/lambda/reroll-${Stage}-ingest' | SOURCE '/aws/lambda/reroll-${Stage}-watch' | filter level in ['WARN', 'ERROR'] | stats count(*) as lines by cluster, message | sort lines desc"}}
        ]}
