# Arena servers under Agones. docs/fleets.md says how to apply it.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: arena
spec:
  replicas: 2
  template:
    spec:
      ports:
        - name: game
          portPolicy: Dynamic
          protocol: UDP
          containerPort: 7777
      # The server reports every 2 s while its loop runs, so a hung one is replaced after about 15 s.
      health:
        periodSeconds: 5
        failureThreshold: 3
      counters:
        players:
          capacity: 16
      template:
        metadata:
          annotations:
            prometheus.io/scrape: "true"
            prometheus.io/port: "9100"
        spec:
          # Longer than --drain-seconds, with time to tell the players and the sidecar.
          terminationGracePeriodSeconds: 330
          containers:
            - name: arena
              # Put here the name under which you pushed the image.
              image: arena:0.1.0
              args:
                - --drain-seconds=300
                - --player-counter=players
                - --metrics=0.0.0.0:9100
                - --server-name=$(POD_NAME)
                - --ticket-key=1=/etc/arena/1.pem
              env:
                # A GameServer has its pod's name, which the matchmaker puts in a ticket's `aud`.
                - name: POD_NAME
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.name
              resources:
                requests:
                  cpu: 250m
                  memory: 128Mi
                limits:
                  memory: 256Mi
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: ticket-keys
                  mountPath: /etc/arena
                  readOnly: true
                - name: state
                  mountPath: /tmp
          volumes:
            # Only public keys. The private one stays with the matchmaker.
            - name: ticket-keys
              configMap:
                name: arena-ticket-keys
            - name: state
              emptyDir: {}
