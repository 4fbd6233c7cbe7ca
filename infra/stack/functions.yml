# Properties that Serverless would hard-code when it packages, tied to template parameters instead.
extensions:
  IngestLambdaFunction:
    Properties:
      FunctionName: !Sub reroll-${Stage}-ingest
  IngestLogGroup:
    Properties:
      LogGroupName: !Sub /aws/lambda/reroll-${Stage}-ingest
      RetentionInDays: !Ref LogRetentionDays

  ReconcileLambdaFunction:
    Properties:
      FunctionName: !Sub reroll-${Stage}-reconcile
      # A requeue is a new message, which Lambda's loop detection would cut off after about 16 in a row.
      RecursiveLoop: !If [HasLoopDetection, Allow, !Ref AWS::NoValue]
      VpcConfig: &vpc !If
        - InVpc
        - SubnetIds: !Ref SubnetIds
          SecurityGroupIds: !Ref SecurityGroupIds
        - !Ref AWS::NoValue
  ReconcileLogGroup:
    Properties:
      LogGroupName: !Sub /aws/lambda/reroll-${Stage}-reconcile
      RetentionInDays: !Ref LogRetentionDays
  ReconcileEventSourceMappingSQSQueue:
    Properties:
      # Unlike reserved concurrency, this throttles no invocation, so it uses up none of a message's receives.
      ScalingConfig:
        MaximumConcurrency: !Ref MaxConcurrency

  WatchLambdaFunction:
    Properties:
      FunctionName: !Sub reroll-${Stage}-watch
      VpcConfig: *vpc
  WatchLogGroup:
    Properties:
      LogGroupName: !Sub /aws/lambda/reroll-${Stage}-watch
      RetentionInDays: !Ref LogRetentionDays
  WatchEventsRuleSchedule1:
    Properties:
      Name: !Sub reroll-${Stage}-watch

  HttpApi:
    Properties:
      Name: !Sub reroll-${Stage}
  HttpApiStage:
    Properties:
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref RequestsPerSecond
        ThrottlingBurstLimit: !Ref RequestsPerSecond
  HttpApiLogGroup:
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/reroll-${Stage}-api
      RetentionInDays: !Ref LogRetentionDays
