// Stands in for a ROS 2 node on Fast DDS, with ROS 2's default QoS. It obeys lines on its standard input:
//   subscribe TOPIC TYPE LATCHED    prints "TOPIC HEX" for the first message, and for odom also its fields
//   twist STAMPED X Y TURN          publishes cmd_vel once
//   empty TOPIC                     publishes std_msgs/Empty once it has a subscriber
#include <fastcdr/Cdr.h>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/DataReaderListener.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <fastdds/rtps/transport/UDPv4TransportDescriptor.h>
#include <iostream>
#include <unistd.h>

using namespace eprosima::fastdds::dds;
using eprosima::fastcdr::Cdr;
using eprosima::fastcdr::FastBuffer;
using eprosima::fastrtps::rtps::SerializedPayload_t;
using std::string;

struct Bytes : TopicDataType {
    explicit Bytes(const string& name) {
        setName(name.c_str());
        m_typeSize = 1024;
        m_isGetKeyDefined = false;
        auto_fill_type_object(false);
        auto_fill_type_information(false);
    }
    bool serialize(void* data, SerializedPayload_t* payload) override {
        auto& bytes = *static_cast<string*>(data);
        payload->length = bytes.copy(reinterpret_cast<char*>(payload->data), bytes.size());
        payload->encapsulation = CDR_LE;
        return true;
    }
    bool deserialize(SerializedPayload_t* payload, void* data) override {
        static_cast<string*>(data)->assign(reinterpret_cast<char*>(payload->data), payload->length);
        return true;
    }
    std::function<uint32_t()> getSerializedSizeProvider(void* data) override {
        return [data] { return static_cast<string*>(data)->size(); };
    }
    void* createData() override { return new string; }
    void deleteData(void* data) override { delete static_cast<string*>(data); }
    bool getKey(void*, InstanceHandle_t*, bool) override { return false; }
};

void print_odometry(string& bytes) {
    FastBuffer buffer(bytes.data(), bytes.size());
    Cdr cdr(buffer, Cdr::DEFAULT_ENDIAN, Cdr::DDS_CDR);
    int32_t seconds;
    uint32_t nanoseconds;
    string frame, child;
    std::array<double, 7> pose;
    cdr.read_encapsulation();
    cdr >> seconds >> nanoseconds >> frame >> child >> pose;
    printf("fields %d %s %s %f\n", seconds, frame.c_str(), child.c_str(), pose[6]);
}

struct Printer : DataReaderListener {
    bool printed = false;
    void on_data_available(DataReader* reader) override {
        string bytes, topic = reader->get_topicdescription()->get_name();
        SampleInfo info;
        if (reader->take_next_sample(&bytes, &info) != ReturnCode_t::RETCODE_OK || !info.valid_data || printed) return;
        printed = true;
        flockfile(stdout);
        if (topic == "rt/odom") print_odometry(bytes);
        printf("%s ", topic.c_str());
        for (unsigned char byte : bytes) printf("%02x", byte);
        puts("");
        fflush(stdout);
        funlockfile(stdout);
    }
};

// A participant has one type for each topic, so stamped twists come from a second one.
struct Node {
    DomainParticipant* participant;
    std::map<string, DataWriter*> writers;

    Node() {
        DomainParticipantQos qos;
        qos.transport().use_builtin_transports = false;
        qos.transport().user_transports.push_back(std::make_shared<eprosima::fastdds::rtps::UDPv4TransportDescriptor>());
        participant = DomainParticipantFactory::get_instance()->create_participant(0, qos);
    }
    Topic* topic(const string& name, const string& type) {
        if (participant->find_type(type).empty()) TypeSupport(new Bytes(type)).register_type(participant);
        return participant->create_topic(name, type, TOPIC_QOS_DEFAULT);
    }
    void subscribe(const string& name, const string& type, bool latched) {
        DataReaderQos qos;
        qos.reliability().kind = RELIABLE_RELIABILITY_QOS;
        qos.durability().kind = latched ? TRANSIENT_LOCAL_DURABILITY_QOS : VOLATILE_DURABILITY_QOS;
        qos.endpoint().history_memory_policy = eprosima::fastrtps::rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
        participant->create_subscriber(SUBSCRIBER_QOS_DEFAULT)->create_datareader(topic(name, type), qos, new Printer);
    }
    void publish(const string& name, const string& type, const std::function<void(Cdr&)>& fill) {
        if (!writers.count(name)) {
            DataWriterQos qos;
            qos.durability().kind = VOLATILE_DURABILITY_QOS;
            writers[name] = participant->create_publisher(PUBLISHER_QOS_DEFAULT)->create_datawriter(topic(name, type), qos);
            for (PublicationMatchedStatus matched; !matched.current_count; usleep(100000))
                writers[name]->get_publication_matched_status(matched);
        }
        char room[256] = {};
        FastBuffer buffer(room, sizeof room);
        Cdr cdr(buffer, Cdr::DEFAULT_ENDIAN, Cdr::DDS_CDR);
        cdr.serialize_encapsulation();
        fill(cdr);
        string bytes(room, cdr.getSerializedDataLength());
        writers[name]->write(&bytes);
    }
};

int main() {
    Node node, second;
    string verb, name, type;
    bool flag;
    double x, y, turn;
    while (std::cin >> verb) {
        if (verb == "subscribe" && std::cin >> name >> type >> flag) node.subscribe(name, type, flag);
        if (verb == "empty" && std::cin >> name)
            node.publish(name, "std_msgs::msg::dds_::Empty_", [](Cdr& cdr) { cdr << uint8_t(0); });
        if (verb == "twist" && std::cin >> flag >> x >> y >> turn) {
            type = flag ? "geometry_msgs::msg::dds_::TwistStamped_" : "geometry_msgs::msg::dds_::Twist_";
            (flag ? second : node).publish("rt/cmd_vel", type, [&](Cdr& cdr) {
                if (flag) cdr << int32_t(1) << uint32_t(2) << string("base_link");
                cdr << x << y << 0.0 << 0.0 << 0.0 << turn;
            });
        }
    }
    _exit(0);
}
